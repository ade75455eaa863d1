package state

// Limit returns the bytes that the budget has in all.
func (b *Budget) Limit() int64 { return b.limit }
