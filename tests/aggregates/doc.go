// Package aggregates checks aggregate calls from SQL text to rows, against PostgreSQL, while it
// controls what a server would choose: batch splits, partitions, memory and restarts.
package aggregates
