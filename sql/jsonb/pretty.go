package jsonb

// AppendPretty appends a value with each element and member on a line of its own. It gives up, and
// reports false, once it has appended more than limit bytes.
func AppendPretty(dst, value []byte, limit int) (_ []byte, ok bool) {
	limit += len(dst)
	for i, depth := 0, 0; i < len(value) && len(dst) <= limit; i++ {
		switch c := value[i]; c {
		case '"':
			end := i + stringLen(value[i:])
			dst, i = append(dst, value[i:end]...), end-1
		case '[', '{':
			if dst, depth = append(dst, c), depth+1; value[i+1] != ']' && value[i+1] != '}' {
				dst = appendIndent(dst, depth)
			}
		case ']', '}':
			depth--
			dst = append(appendIndent(dst, depth), c)
		case ',':
			dst, i = appendIndent(append(dst, c), depth), i+1
		default:
			dst = append(dst, c)
		}
	}
	return dst, len(dst) <= limit
}

func appendIndent(dst []byte, depth int) []byte {
	dst = append(dst, '\n')
	for range depth {
		dst = append(dst, "    "...)
	}
	return dst
}
