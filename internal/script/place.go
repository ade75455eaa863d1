package script

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Script is SQL text, and the name by which messages point into it.
type Script struct {
	Name, Text string
}

// New returns a script without the byte order mark that some editors put first.
func New(name, text string) Script {
	return Script{Name: name, Text: strings.TrimPrefix(text, "\uFEFF")}
}

// place spells a byte offset as name:line:column. Columns count characters.
func (s Script) place(offset int) string {
	before := s.Text[:min(offset, len(s.Text))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("%s:%d:%d", s.Name, strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1)
}

// Failure is the error of a statement in a script.
type Failure struct {
	// Place is name:line:column, of the fault if that is known, and else of the statement.
	Place  string
	Report *sqlerr.Error
}

// Error returns the place and all of the report, on several lines.
func (f *Failure) Error() string { return f.Place + ": " + Spell("ERROR", f.Report) }

// Unwrap returns the report.
func (f *Failure) Unwrap() error { return f.Report }

// Spell writes a report out as psql does, with the SQLSTATE of an error.
func Spell(severity string, report *sqlerr.Error) string {
	text := severity + ": " + report.Message
	if severity == "ERROR" {
		text += " (SQLSTATE " + string(report.Code) + ")"
	}
	for _, part := range [][2]string{{"DETAIL", report.Detail}, {"HINT", report.Hint}, {"CONTEXT", report.Where}} {
		if part[1] != "" {
			text += "\n" + part[0] + ": " + part[1]
		}
	}
	return text
}
