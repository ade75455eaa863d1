package harness

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// seedsVariable replaces the number of seeds of every seeded test.
const seedsVariable = "STREAMDB_TEST_SEEDS"

// EachSeed runs a subtest for each seed from 1 to count, or to STREAMDB_TEST_SEEDS if that is set.
func EachSeed(t *testing.T, count int, test func(t *testing.T, random *rand.Rand)) {
	t.Helper()
	if text := os.Getenv(seedsVariable); text != "" {
		var err error
		if count, err = strconv.Atoi(text); err != nil || count < 1 {
			t.Fatalf("%s is %q, which is not a positive number", seedsVariable, text)
		}
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprintf("seed=%d", seed+1), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed+1, 0))) })
	}
}

// Pick returns one of the choices.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
