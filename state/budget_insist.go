package state

// minInsisted is what an account may always insist on.
const minInsisted = 4 << 20

// Insist is Set for memory that cannot be given back, and reports whether the holder may go on.
// It may have half of the budget even if others have the rest, since they give way at their next
// turn, but not once the holders together have twice the budget.
func (a *Account) Insist(size int) bool {
	if !a.Set(size) || size <= minInsisted {
		return true
	}
	return size <= maxShare && a.size <= a.budget.limit/2 && a.budget.used.Load()/2 <= a.budget.limit
}
