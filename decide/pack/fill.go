package pack

// stock is the pods of one class that a bin may still draw on.
type stock struct {
	class *class
	left  int
	// in is how many it has drawn, and wait how many turns away the class's first pod is.
	in, wait int
}

// filler solves one bin's knapsack: greedily, and then by swaps.
type filler struct {
	*bin
	stock []stock
}

func newFiller(b *bin, window []*class, turn int) *filler {
	f := &filler{bin: b, stock: make([]stock, 0, len(window))}
	for _, c := range window {
		if len(c.turns) > 0 && b.free.holds(c.need) && b.admits(c) {
			f.stock = append(f.stock, stock{class: c, left: len(c.turns), wait: c.turns[0] - turn})
		}
	}
	return f
}

func (f *filler) draw(s *stock, n int) {
	f.add(s.class, n)
	s.left, s.in = s.left-n, s.in+n
}

// fix adds up to n pods of a class for good.
func (f *filler) fix(c *class, n int) {
	for i := range f.stock {
		for s := &f.stock[i]; s.class == c && s.in < n && f.takes(c); {
			f.draw(s, 1)
			f.part(c).fixed = f.part(c).pods
		}
	}
}

// Bounds on the swaps: how many rounds, and up to how many classes one pod may be swapped for two.
const (
	maxSwaps     = 12
	maxPairStock = 48
)

// fill adds pods until none fits, and then swaps while that adds worth.
func (f *filler) fill(worthOf func(vector) int64) *bin {
	f.greedy()
	for range maxSwaps {
		if worthOf(f.free) <= f.worth/400 || !f.swap() {
			break
		}
		f.greedy()
	}
	return f.tidy()
}

// greedy takes the pod that best matches what is free: large ones first, and
// those that use most of what is most left.
func (f *filler) greedy() {
	const whole = 1 << 20
	weight := make(vector, len(f.size))
	for {
		for d, size := range f.size {
			if size > 0 && d != storage {
				weight[d] = f.free[d] * whole / size * whole / size
			}
		}
		var best *stock
		var bestScore int64 = -1
		for i := range f.stock {
			s := &f.stock[i]
			if s.left == 0 || !f.free.holds(s.class.need) {
				continue
			}
			var score int64
			for d, need := range s.class.need {
				score += need * weight[d]
			}
			score = score * 16 / int64(16+min(s.wait, 8))
			if s.class.apart {
				score /= int64(1 + s.in)
			}
			if score > bestScore && f.takes(s.class) {
				best, bestScore = s, score
			}
		}
		if best == nil {
			return
		}
		f.draw(best, 1)
	}
}

// swap makes the best exchange of one pod for one or two others, and reports whether there was any.
func (f *filler) swap() bool {
	var best [3]*stock // out, in, and perhaps in
	var bestGain int64
	for i := range f.stock {
		out := &f.stock[i]
		if out.in == 0 || f.part(out.class).pods <= f.part(out.class).fixed {
			continue
		}
		f.draw(out, -1)
		for j := range f.stock {
			in := &f.stock[j]
			if in == out || in.left == 0 || !f.free.holds(in.class.need) {
				continue
			}
			gain := in.class.worth - out.class.worth
			second := f.second(j, bestGain-gain)
			if second == nil && gain <= bestGain || !f.takes(in.class) {
				continue
			}
			if gain > bestGain {
				best, bestGain = [3]*stock{out, in}, gain
			}
			if second != nil {
				f.draw(in, 1)
				if f.takes(second.class) {
					best, bestGain = [3]*stock{out, in, second}, gain+second.class.worth
				}
				f.draw(in, -1)
			}
		}
		f.draw(out, 1)
	}
	if best[0] == nil {
		return false
	}
	f.draw(best[0], -1)
	for _, in := range best[1:] {
		if in != nil {
			f.draw(in, 1)
		}
	}
	return true
}

// second finds the worthiest pod, above a bar, that there is room for beside one of stock[first].
func (f *filler) second(first int, bar int64) *stock {
	if len(f.stock) > maxPairStock {
		return nil
	}
	need := f.stock[first].class.need
	f.free.add(need, -1)
	defer f.free.add(need, 1)
	var best *stock
	for k := first; k < len(f.stock); k++ {
		s := &f.stock[k]
		if s.class.worth > bar && (s.left > 1 || s.left == 1 && k != first) && f.free.holds(s.class.need) {
			best, bar = s, s.class.worth
		}
	}
	return best
}
