package catalog

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// SQL returns the statement that created the object.
func (o *Object) SQL() string { return o.definition.SQL }

// DefinedAs reports whether a CREATE statement has the same words as the one that made the object,
// apart from case, spacing, comments and the clauses that only say how to create it.
func (o *Object) DefinedAs(sql string) bool { return slices.Equal(words(o.SQL()), words(sql)) }

func words(sql string) []string {
	scanned, _ := pg.Scan(sql) // It has been parsed before, without error.
	var words []string
	for _, token := range scanned.GetTokens() {
		word := sql[token.Start:token.End]
		if token.Token == pg.Token_SQL_COMMENT || token.Token == pg.Token_C_COMMENT {
			continue
		}
		if !strings.ContainsAny(word, `'"$`) {
			word = strings.ToLower(word)
		}
		words = append(words, word)
		for _, clause := range [][]string{{"if", "not", "exists"}, {"with", "no", "data"}, {"with", "data"}} {
			if start := len(words) - len(clause); start >= 0 && slices.Equal(words[start:], clause) {
				words = words[:start]
			}
		}
	}
	return words
}
