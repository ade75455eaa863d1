package functions_test

import (
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

func TestMain(m *testing.M) { exprtest.Main(m) }
