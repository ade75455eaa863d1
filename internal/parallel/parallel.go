// Package parallel spreads a loop over the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// For calls work for every i in [0, n) and waits for all the calls. It returns the error of the
// lowest i, so the outcome does not depend on scheduling. A panic in work becomes its error.
func For(n int, work func(i int) error) error {
	if n == 1 {
		return Recovering(func() error { return work(0) })
	}
	var (
		next    atomic.Int64
		workers sync.WaitGroup
		errs    = make([]error, n)
	)
	drain := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			errs[i] = Recovering(func() error { return work(i) })
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(drain)
	}
	drain()
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Map applies convert to every item as For does, and returns the results in order.
func Map[In, Out any](items []In, convert func(In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	err := For(len(items), func(i int) (err error) {
		results[i], err = convert(items[i])
		return err
	})
	return results, err
}

// Recovering calls work, and returns a panic in it as an error.
func Recovering(work func() error) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = sqlerr.FromPanic(recovered)
		}
	}()
	return work()
}
