package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// size is a flag's number of bytes. As in PostgreSQL, each unit is 1024 of the one before.
type size int64

const (
	megabyte size = 1 << 20
	// maxSize leaves room for sums of sizes.
	maxSize = 1 << 60
)

// UnmarshalText reads a size such as 512MB or 1.5GB.
func (s *size) UnmarshalText(text []byte) error {
	spelled := strings.ToLower(string(text))
	if number := strings.TrimRight(spelled, "ib"); strings.TrimRight(number, "kmgtpe") != number {
		spelled = number + "ib"
	}
	bytes, err := humanize.ParseBytes(spelled)
	if err != nil || bytes == 0 || bytes > maxSize {
		return fmt.Errorf("%q is not a size such as 512MB or 2GB", text)
	}
	*s = size(bytes)
	return nil
}

func (s size) String() string {
	return strings.NewReplacer(".0 ", "", " ", "", "i", "").Replace(humanize.IBytes(uint64(s)))
}
