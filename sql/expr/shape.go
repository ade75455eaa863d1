package expr

// Shape tells apart the nodes that do not evaluate all their Args on every row of their batch.
type Shape uint8

// The shapes. The Args of a let are its value and then its body, which has no meaning elsewhere.
const (
	ShapePlain Shape = iota
	ShapeAnd
	ShapeOr
	ShapeCase
	ShapeCoalesce
	ShapeLet
)

// ShapeOf returns the shape of e's root.
func ShapeOf(e Expr) Shape {
	switch e := e.(type) {
	case *logic:
		if e.decisive {
			return ShapeOr
		}
		return ShapeAnd
	case *caseWhen:
		return ShapeCase
	case *coalesce:
		return ShapeCoalesce
	case *let:
		return ShapeLet
	}
	return ShapePlain
}
