package datetime

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A host may have no zone files.

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// maxZoneOffset, in seconds, is the limit that POSIX sets on a zone's distance from UTC.
const maxZoneOffset = daysPerWeek * secondsPerDay

// LoadZone finds the zone that SET TIME ZONE means by name: a name of the IANA database in any
// case, a number of hours east of UTC, or a POSIX zone without daylight saving, such as UTC+3,
// which counts west. The zone's String is what SHOW prints.
func LoadZone(name string) (*time.Location, error) {
	if hours, err := strconv.ParseFloat(name, 64); err == nil && math.Abs(hours*3600) < float64(maxZoneOffset) {
		return FixedZone(int64(hours * 3600))
	}
	if zone := findZone(name); zone != nil {
		return zone, nil
	}
	return nil, errUnknownZone(name)
}

// ResolveZone finds the zone that AT TIME ZONE means by name. Abbreviations such as PST come
// first, and a bare number counts west, as in POSIX.
func ResolveZone(name string) (*time.Location, error) {
	if zone := abbreviations[strings.ToLower(name)]; zone != nil {
		return zone, nil
	}
	if zone := findZone(name); zone != nil {
		return zone, nil
	}
	return nil, errUnknownZone(name)
}

// FixedZone returns the zone that is always some seconds ahead of UTC, under its POSIX name.
func FixedZone(seconds int64) (*time.Location, error) {
	if abs(seconds) >= maxZoneOffset {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "UTC time zone offset is out of range")
	}
	digits := string(appendOffset(nil, seconds, false)[1:])
	if seconds < 0 {
		return time.FixedZone("<-"+digits+">+"+digits, int(seconds)), nil
	}
	return time.FixedZone("<+"+digits+">-"+digits, int(seconds)), nil
}

func errUnknownZone(name string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "time zone %s not recognized", Quote(name))
}

// loadedZones maps lower-case IANA names to zones. It holds no misses, so it is bounded.
var loadedZones sync.Map

// findZone returns the IANA or POSIX zone of that name, or nil.
func findZone(name string) *time.Location {
	name = strings.ToLower(name)
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(*time.Location)
	}
	if ianaName.MatchString(name) && name != "local" {
		if zone, err := time.LoadLocation(zoneWord.ReplaceAllStringFunc(name, capitalize)); err == nil {
			loaded, _ := loadedZones.LoadOrStore(name, zone)
			return loaded.(*time.Location)
		}
	}
	return posixZone(strings.ToUpper(name))
}

var (
	ianaName  = regexp.MustCompile(`^[a-z][a-z0-9_+-]*(/[a-z][a-z0-9_+-]*)*$`)
	zoneWord  = regexp.MustCompile(`[a-z]+`)
	posixName = regexp.MustCompile(`^(?:<[^>]*>|[A-Z/_]*)([+-]?)(\d{1,3})(?::([0-5]?\d)(?::([0-5]?\d))?)?$`)
)

// irregularWords are the words of IANA names that are not a capital and then small letters.
var irregularWords = strings.Fields(`ACT BajaNorte BajaSur CDT CET CHAT CST ComodRivadavia DeNoronha
	DumontDUrville EDT EET EST EasterIsland GB GMT HST IN LHI MDT MET MST McMurdo NSW NZ PDT PRC PST ROC ROK
	SU UCT US UTC WET au es of`)

func capitalize(word string) string {
	for _, irregular := range irregularWords {
		if strings.EqualFold(word, irregular) {
			return irregular
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

func posixZone(name string) *time.Location {
	match := posixName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	var west int64
	for _, digits := range match[2:] {
		n, _, _ := leadingNumber(digits)
		west = 60*west + n
	}
	if west >= maxZoneOffset {
		return nil
	}
	if match[1] == "-" {
		west = -west
	}
	return time.FixedZone(name, int(-west))
}

// abbreviations holds the widely used ones of PostgreSQL's default set whose offset never changed.
var abbreviations = func() map[string]*time.Location {
	byMinutesEast := map[int]string{
		-600: "hst", -540: "akst", -480: "pst akdt", -420: "mst pdt", -360: "cst mdt", -300: "est cdt",
		-240: "ast edt", -210: "nst", -180: "adt brt", -150: "ndt", -120: "brst",
		0: "z zulu ut utc uct gmt wet", 60: "bst cet met mez wat wetdst",
		120: "cest cetdst eet ist mest mesz metdst sast", 180: "eat eest eetdst", 240: "msd", 300: "pkt",
		345: "npt", 420: "ict", 480: "awst hkt myt pht", 540: "jst kst", 570: "acst", 600: "aest",
		630: "acdt", 660: "aedt", 720: "nzst", 780: "nzdt",
	}
	zones := map[string]*time.Location{}
	for minutes, names := range byMinutesEast {
		for name := range strings.FieldsSeq(names) {
			zones[name] = time.UTC
			if minutes != 0 {
				zones[name] = time.FixedZone(strings.ToUpper(name), 60*minutes)
			}
		}
	}
	return zones
}()

// zoneAbbreviation drops the offset from a POSIX zone's name. Any other name is one already.
func zoneAbbreviation(name string) string {
	if quoted, ok := strings.CutPrefix(name, "<"); ok {
		name, _, _ = strings.Cut(quoted, ">")
	} else if end := strings.IndexAny(name, "+-0123456789"); end > 0 {
		name = name[:end]
	}
	return name
}
