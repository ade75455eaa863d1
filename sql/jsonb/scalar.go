package jsonb

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/types"
)

// shortNumber is a length at which a number without an exponent is sure to be in range.
const shortNumber = 1000

func (p *parser) literal() error {
	token := p.token()
	if word := string(token); word != "true" && word != "false" && word != "null" {
		return p.expected("JSON value")
	}
	p.out = append(p.out, token...)
	p.next += len(token)
	return nil
}

func (p *parser) number() (err error) {
	start := p.next
	minus := p.skip('-')
	first := p.next
	valid := p.skip('0') || p.skipDigits()
	if p.skip('.') {
		valid = p.skipDigits() && valid
	}
	exponent := p.skip('e') || p.skip('E')
	if exponent {
		_ = p.skip('+') || p.skip('-')
		valid = p.skipDigits() && valid
	}
	if !valid || p.next < len(p.text) && isWordByte(p.text[p.next]) {
		p.next = start
		return p.expected("JSON value")
	}
	token := p.text[start:p.next]
	if exponent || minus && p.text[first] == '0' || len(token) > shortNumber {
		p.out, err = decimal.Parse(p.out, token, types.Numeric)
		return err
	}
	p.out = append(p.out, token...)
	return nil
}

func (p *parser) skip(c byte) bool {
	found := p.next < len(p.text) && p.text[p.next] == c
	if found {
		p.next++
	}
	return found
}

func (p *parser) skipDigits() bool {
	start := p.next
	for p.next < len(p.text) && isDigit(p.text[p.next]) {
		p.next++
	}
	return p.next > start
}

func (p *parser) string() error {
	start := p.next
	for p.next++; ; {
		rest := p.text[p.next:]
		plain := 0
		for plain < len(rest) && !needsEscape(rest[plain]) {
			plain++
		}
		p.next += plain
		p.out = append(p.out, p.text[start:p.next]...)
		switch {
		case plain == len(rest):
			return p.invalid("The input string ended unexpectedly.")
		case rest[plain] == '"':
			p.out = append(p.out, '"')
			p.next++
			return nil
		case rest[plain] != '\\':
			return p.invalid("Character with value 0x%02x must be escaped.", rest[plain])
		}
		character, err := p.escape()
		switch {
		case err != nil:
			return err
		case character < utf8.RuneSelf && needsEscape(byte(character)):
			p.out = appendEscape(p.out, byte(character))
		default:
			p.out = utf8.AppendRune(p.out, character)
		}
		start = p.next
	}
}

// escape reads one escaped character.
func (p *parser) escape() (rune, error) {
	rest := p.text[p.next:]
	if len(rest) == 1 {
		return 0, p.invalid("The input string ended unexpectedly.")
	}
	if rest[1] != 'u' {
		letter, _ := utf8.DecodeRune(rest[1:])
		if i := strings.IndexRune(escapeLetters+"/", letter); i >= 0 {
			p.next += 2
			return rune((escapedCharacters + "/")[i]), nil
		}
		return 0, p.invalid(`Escape sequence "\%c" is invalid.`, letter)
	}
	code, ok := unicodeEscape(rest)
	switch {
	case !ok:
		return 0, p.invalid(`"\u" must be followed by four hexadecimal digits.`)
	case code == 0:
		return 0, p.locate(errNUL)
	case utf16.IsSurrogate(code):
		low, _ := unicodeEscape(rest[unicodeEscapeLen:])
		if code = utf16.DecodeRune(code, low); code == utf8.RuneError {
			return 0, p.invalid("Unicode surrogates must come in pairs, high and then low.")
		}
		p.next += unicodeEscapeLen
	}
	p.next += unicodeEscapeLen
	return code, nil
}
