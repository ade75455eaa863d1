package operators

import "slices"

// A Union needs no operator of its own: every part goes straight to its readers.
func (n *Union) newOperator(_ *Graph, out Sink) (operator, []Sink) {
	return streaming{}, slices.Repeat([]Sink{out}, len(n.Parts))
}

func (*Union) watermarks(inputs []Watermarks) Watermarks {
	out := slices.Clone(inputs[0])
	for _, input := range inputs[1:] {
		for column, mark := range input {
			out[column] = min(out[column], mark)
		}
	}
	return out
}
