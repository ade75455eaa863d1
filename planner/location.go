package planner

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// firstLocation returns the least offset in a parse tree, or -1. It places an error about a node
// that has no location of its own, such as a join.
func firstLocation(tree protoreflect.ProtoMessage) int32 {
	first := int32(-1)
	for _, node := range within[interface{ GetLocation() int32 }](tree) {
		// Only a statement's first keyword is at 0, so there the grammar has left the field unset.
		if location := node.GetLocation(); location > 0 && (first < 0 || location < first) {
			first = location
		}
	}
	return first
}

// within returns the nodes of a parse tree that are a T.
func within[T any](tree protoreflect.ProtoMessage) []T {
	var found []T
	var visit func(protoreflect.Message)
	visit = func(message protoreflect.Message) {
		if node, ok := message.Interface().(T); ok {
			found = append(found, node)
		}
		message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			switch {
			case field.Message() == nil:
			case field.IsList():
				for i := range value.List().Len() {
					visit(value.List().Get(i).Message())
				}
			default:
				visit(value.Message())
			}
			return true
		})
	}
	visit(tree.ProtoReflect())
	return found
}

// sameTree reports whether two parse trees differ only in their locations.
func sameTree(a, b protoreflect.ProtoMessage) bool {
	a, b = proto.Clone(a), proto.Clone(b)
	for _, node := range slices.Concat(within[protoreflect.ProtoMessage](a), within[protoreflect.ProtoMessage](b)) {
		message := node.ProtoReflect()
		message.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
			if name := string(field.Name()); name == "location" || strings.HasSuffix(name, "list_start") || strings.HasSuffix(name, "list_end") {
				message.Clear(field)
			}
			return true
		})
	}
	return proto.Equal(a, b)
}

// words returns the parts of a qualified name or of a list of names. A star is the empty string.
func words(nodes []*pg.Node) []string {
	parts := make([]string, len(nodes))
	for i, node := range nodes {
		parts[i] = node.GetString_().GetSval()
	}
	return parts
}
