package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// New returns the settings of a session that starts with the parameters of a start-up message.
func New(startup map[string]string) (*Settings, error) {
	if database := cmp.Or(startup["database"], Database); database != Database {
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", database).
			WithHint("The only database is %q.", Database)
	}
	s := &Settings{initial: layer{}, committed: layer{}, pending: layer{}, local: layer{}}
	s.initial["session_authorization"] = value{text: cmp.Or(startup["user"], Database)}
	// A parameter of its own overrides the same one in options.
	if err := s.applyOptions(startup["options"]); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(startup)) {
		switch name {
		case "user", "database", "options":
		case "replication":
			if wanted, ok := parseBool(startup[name]); wanted || !ok {
				return nil, sqlerr.Unsupported("a replication connection")
			}
		default:
			if err := s.setInitial(name, startup[name]); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (s *Settings) setInitial(name, text string) error {
	v, err := s.check(name, text)
	if err != nil {
		return err
	}
	// No transaction has begun, so there is none whose modes could be set.
	if key := strings.ToLower(name); definitions[key] == nil || !definitions[key].transactional {
		s.initial[key] = v
	}
	return nil
}

// applyOptions reads what libpq sends for PGOPTIONS: -c name=value and --name=value.
func (s *Settings) applyOptions(options string) error {
	words := splitOptions(options)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-c" && i+1 < len(words) {
			i++
			word += words[i]
		}
		name, text, ok := strings.Cut(word, "=")
		if !ok || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", words[i]).
				WithHint("Write -c name=value.")
		}
		if err := s.setInitial(strings.ReplaceAll(name[2:], "-", "_"), text); err != nil {
			return err
		}
	}
	return nil
}

// splitOptions cuts at white space. A backslash makes the next character an ordinary one.
func splitOptions(options string) []string {
	var words []string
	var word strings.Builder
	escaped := false
	for _, c := range options + " " {
		switch {
		case escaped || c != '\\' && !unicode.IsSpace(c):
			word.WriteRune(c)
			escaped = false
		case c == '\\':
			escaped = true
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	return words
}
