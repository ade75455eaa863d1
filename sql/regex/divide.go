package regex

// The functions here are given a part of the pattern and a span that it is known to match. They set
// the groups within it. Earlier parts choose first, and a group that repeats keeps its last match.

func (m *Matcher) divideAtom(a *atom, s Span) {
	if a.group > 0 {
		m.spans[a.group] = s
	}
	for i, b := range a.alternatives {
		if i == len(a.alternatives)-1 || m.covers(b.forward, s) {
			m.divideBranch(b, s)
			return
		}
	}
}

func (m *Matcher) divideBranch(b *branch, s Span) {
	for _, r := range b.runs {
		end := s.End
		if r.rest != nil {
			end = m.split(r.forward, r.rest, r.prefers, s)
		}
		if r.captures {
			m.divideTerm(r.first, Span{s.Start, end})
		}
		s.Start = end
	}
}

func (m *Matcher) divideTerm(t *term, s Span) {
	switch {
	case t.least == 0 && s.Start == s.End:
		if t.atom.prefers == shorter || !m.covers(t.atom.forward, s) {
			return
		}
	case t.most == 1:
	case t.least > 0:
		s.Start = m.split(t.earlier, t.atom.backward, t.prefers, s)
	default:
		s.Start = m.lastRepetition(t, s)
	}
	m.divideAtom(t.atom, s)
}

// covers reports whether a program matches all of a span.
func (m *Matcher) covers(p program, s Span) (whole bool) {
	m.sweep(p(), s.Start, s.End, nil, func(end int) bool {
		whole = end == s.End
		return true
	})
	return whole
}

// split returns the offset at which left ends and right, which runs backward, begins.
func (m *Matcher) split(left, right program, prefers preference, s Span) int {
	if prefers == 0 {
		return m.choose(left, shorter, s, func(int) bool { return true })
	}
	distance := m.reach(right, s)
	return m.choose(left, prefers, s, func(end int) bool { return distance[end-s.Start] == 0 })
}

// reach gives the distance 0 to the offsets from which a backward program matches to the span's end.
func (m *Matcher) reach(p program, s Span) []uint8 {
	distance := m.distances(s)
	m.sweep(p(), s.End, s.Start, nil, func(start int) bool {
		distance[start-s.Start] = 0
		return true
	})
	return distance
}

// choose returns the preferred end, of those that are allowed, of a match from the span's start.
func (m *Matcher) choose(p program, prefers preference, s Span, allowed func(end int) bool) int {
	chosen := s.End
	m.sweep(p(), s.Start, s.End, nil, func(end int) bool {
		if !allowed(end) {
			return true
		}
		chosen = end
		return prefers != shorter
	})
	return chosen
}

// lastRepetition returns where that starts, once each before it has chosen a match that is not empty.
func (m *Matcher) lastRepetition(t *term, s Span) int {
	distance, left := m.repetitionsNeeded(t, s), unreachable
	if t.most != unbounded {
		left = t.most
	}
	for start := s.Start; ; {
		end := m.choose(t.atom.forward, t.atom.prefers, Span{start, s.End}, func(end int) bool {
			return end > start && int(distance[end-s.Start]) < left
		})
		if end == s.End {
			return start
		}
		if start = end; t.most != unbounded {
			left--
		}
	}
}

// repetitionsNeeded returns the fewest that lead from each offset to the span's end. Where any
// number is allowed, they are not counted.
func (m *Matcher) repetitionsNeeded(t *term, s Span) []uint8 {
	if t.most == unbounded {
		return m.reach(t.earlier, s)
	}
	distance := m.distances(s)
	distance[s.End-s.Start] = 0
	for count, grew := uint8(1), true; grew && int(count) < t.most; count++ {
		grew = false
		m.sweep(t.atom.backward(), s.End, s.Start, func(end int) bool { return distance[end-s.Start] == count-1 }, func(start int) bool {
			if distance[start-s.Start] == unreachable {
				distance[start-s.Start], grew = count, true
			}
			return true
		})
	}
	return distance
}
