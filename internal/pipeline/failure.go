package pipeline

import (
	"strings"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Failure is a stored error.
type Failure struct {
	Code    sqlerr.Code `json:"code"`
	Message string      `json:"message"`
	Detail  string      `json:"detail,omitempty"`
	Hint    string      `json:"hint,omitempty"`
	Where   string      `json:"where,omitempty"`
}

// FailureOf keeps what an error says.
func FailureOf(err error) *Failure {
	report := sqlerr.From(err)
	return &Failure{report.Code, report.Message, report.Detail, report.Hint, report.Where}
}

// String gives the cause and the place.
func (f *Failure) String() string {
	if f.Where == "" {
		return f.Message
	}
	return f.Message + " (" + f.Where + ")"
}

// Of returns the failure as the error of the named view.
func (f *Failure) Of(view string) *sqlerr.Error {
	err := sqlerr.New(f.Code, "materialized view %q has failed: %s", view, f)
	err.Detail = f.Detail
	err.Hint = strings.TrimSpace(f.Hint + " Once the cause is gone, ALTER MATERIALIZED VIEW " + view + " RESUME goes on; if it cannot go, drop the view and create it again.")
	return err
}
