package format_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// split divides a list at bars and line ends.
func split(list string) []string { return strings.Split(strings.ReplaceAll(list, "\n", "|"), "|") }

func pick(r *rand.Rand, list string) string {
	choices := split(list)
	return choices[r.IntN(len(choices))]
}

var (
	boolInputs    = split(`t|TRUE| tr |truee|f|False|y|yes|n|NO|o|on|of|off|offf|1|0|2|10|| |yeſ`)
	numericInputs = split(`0|-0.001|1.005|12345678.994|99999999.995|1e3|1e-7|NaN|Infinity|-inf| 12 |1.2.3||abc|1e30`)
	stringInputs  = split(`|a|abc|abcd|abc   |abc  d|äöü|äöüß|äöü |日本|a"b\c|` + "\t\x01\x7f")
	jsonInputs    = split(`{"b":1,"a":[1.50,null,"x"]}|1e2|"a"|null|{|[1,]||"\u0000"`)
	byteaInputs   = split(`|\x|\x00fF|\x 00 01 |\x0 0|\x0|\xzz|\X00|a\\b|\000\377|\400|\08|\|é"`)
	uuidInputs    = split(`A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11|{a0eebc999c0b4ef8bb6d6bb9bd380a11}|a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11
a0eebc999c0b4ef8bb6d6bb9bd380a11-|a0-eebc999c0b4ef8bb6d6bb9bd380a11|{a0eebc999c0b4ef8bb6d6bb9bd380a11|a0eebc999c0b4ef8bb6d6bb9bd380a1
-a0eebc999c0b4ef8bb6d6bb9bd380a11|a0ee--bc999c0b4ef8bb6d6bb9bd380a11|g0eebc999c0b4ef8bb6d6bb9bd380a11| a0eebc999c0b4ef8bb6d6bb9bd380a11|`)
)

func arrayInputs(r *rand.Rand) []string {
	inputs := split(`|{| { } |{}}|{} x|1|{1,}|{,1}|{1,{2}}|[1:2]={1,2}|[2] = {1,2}|[1:3]={1,2}|[1:0]={}|[1:1]{1}|[1,2]|{"{a}","a,b"}`)
	for range 1500 {
		text := "{"
		for range r.IntN(6) {
			text += pick(r, `1|1|-2.55|,|,|,| | |NULL|null|"|""|"1"|"NULL"|\|\\|\"|a|é|}`)
		}
		inputs = append(inputs, text+"}")
	}
	return inputs
}

func integerInputs(r *rand.Rand) []string {
	inputs := split(`0|-0|+7| 12 |1 2|-|+||--1|1.0|1e3|1_000|0x10|12a|000000000000000000000001|32767|32768|-32768|-32769
2147483647|2147483648|-2147483648|-2147483649|9223372036854775807|9223372036854775808|-9223372036854775808
-9223372036854775809|999999999999999999|18446744073709551617|99999999999999999999x|٣`)
	for range 300 {
		inputs = append(inputs, strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10))
	}
	return inputs
}

func floatInputs(r *rand.Rand) []string {
	inputs := split(`0|-0|-0.0|+1.5|.5|5.|.|-.|-||1..2|1.2.3| 1 |1 2|1e|e1|1e5|1E+5|1_0|NaN|nan|+NaN|inf|-Infinity|+INF|infi
1e308|1e309|-1e309|5e-324|1e-400|0e-400|3.4028235e38|3.4028236e38|1e-45|1e-46|0.0001|0.00009999|999999|1000000|123456.7
999999999999999|1e15|1e22|1e23|9007199254740993|16777217|5e22|8.41e21|0.1|0.3|2.2250738585072014e-308`)
	for exponent := -1074; exponent < 1024; exponent++ {
		inputs = append(inputs, fmt.Sprint(math.Ldexp(1, exponent)))
	}
	for range 700 {
		inputs = append(inputs,
			fmt.Sprint(math.Float64frombits(r.Uint64())),
			fmt.Sprint(math.Float32frombits(r.Uint32())),
			fmt.Sprint(math.Ldexp(float64(r.Int64()>>r.IntN(63)), -r.IntN(40))),
			fmt.Sprintf("%de%d", r.Int64()>>r.IntN(63), r.IntN(24)),
			fmt.Sprint(math.Ldexp(1+r.Float64(), 20+r.IntN(50))),
			fmt.Sprintf("%.*f", r.IntN(17), r.NormFloat64()*math.Pow(10, float64(r.IntN(12)-3))))
	}
	return inputs
}

func randomClock(r *rand.Rand) string {
	clock := fmt.Sprintf("%02d:%02d:%02d", r.IntN(25), r.IntN(61), r.IntN(62))
	if digits := r.IntN(20) - 7; digits >= 0 {
		clock += "." + fmt.Sprintf("%018d", r.Int64N(1e18))[:digits]
	}
	return clock
}

func randomZone(r *rand.Rand) string {
	return pick(r, `||||Z|z|+00|-08|+05:30|-0330|+1|+530|+15:59|+16|-03:60| +02| - 02|+01:02:03| UTC| PST| cest| Europe/Paris
 america/sao_paulo| Japan| EST5EDT| UTC+3| GMT-05:30| Etc/GMT+4| Mars/Olympus| xyz`)
}

// damage changes, drops or doubles one byte.
func damage(r *rand.Rand, text string) string {
	at := r.IntN(len(text))
	return text[:at] + pick(r, "|0|9|:|-|/| |?|"+text[at:at+1]+text[at:at+1]) + text[at+1:]
}

func momentInputs(r *rand.Rand) []string {
	inputs := split(`|x|epoch|infinity|-infinity|+infinity| Infinity |1999-01-08|January 8, 1999|Jan 8 1999|1/8/1999|1/18/1999|18/1/1999
01/02/03|1999-Jan-08|Jan-08-1999|08-Jan-1999|99-Jan-08|08-Jan-99|Jan-08-99|8 Jan 1999|1999 Jan 8|1999 8 Jan|19990108|990108|690101|700101
1999.008|1999-366|2000-366|1999.01.08|1999/1/8|January 8, 99 BC|0001-01-01 BC|0000-01-01|0001-01-01 AD|4714-11-24 BC|4714-11-23 BC
5874897-12-31|5874898-01-01|294246-12-31 00:00|294277-01-02|99999999999-01-01|1900-02-29|2000-02-29|2023-02-29|2023-04-31|2023-13-01|2023-00-01
2023-01-00|2023-01|2023|12:00|Fri Jan 8 04:05:06 1999 PST|Friday, January 8, 1999 at 4:05 pm|Fri, 08 Jan 1999 04:05:06 +0100
Jan 8 1999 12:00 AM|Jan 8 1999 12:30 PM|Jan 8 1999 13:00 PM|19990108T040506|19990108 040506.5|19990108T0405Z|19990108T040506-08
1999-01-08T04:05|1999-01-08 4:5:6|1999-01-08t04:05:06z|1999-01-08 04|1999-01-08T|1999-01-08 +02|1999-01-08 24:00:00|1999-01-08 24:00:01
1999-01-08 23:59:60|1999-01-08 23:59:60.5|1999-01-08 05:06.5|1999-01-08 allballs|1999-01-08 04:05:06 04:05:06|04:05:06 1999-01-08
1999-01-08 04:05:06+01 UTC|1999-01-08 04:05:06.0000005|1999-01-08 04:05:06.0000015|1999-12-31 23:59:59.9999999|1999-12-31 23:59:59.5
2000-01-01 00:00:00.5|2024-03-10 02:30:00|2024-03-10 03:00:00|2024-11-03 01:30:00|2024-11-03 00:59:59|2024-11-03 02:00:00
2024-04-07 01:45:00|2024-10-06 02:15:00|2424-11-03 01:30:00|2011-12-30 12:00 Pacific/Apia|1883-11-18 12:01:00|1800-01-01 00:00:00
2040-12-31 12:00:00|2041-01-01 00:00:00|0044-03-15 12:00:00+00:53:28 BC|100000-07-01 12:00|Jan Feb 1999|1999-01-08 é|Mon 1999-01-08`)
	for range 500 {
		year, month, day := 1970+r.IntN(100), r.IntN(12)+1, r.IntN(31)+1
		if r.IntN(5) == 0 {
			year = r.IntN(12000)
		}
		name := pick(r, "Jan|february|MAR|Sept|Dec")
		iso := fmt.Sprintf("%04d-%02d-%02d%s%s", year, month, day, pick(r, " |T"), randomClock(r))
		date := pick(r, fmt.Sprintf("%[2]d/%[3]d/%[1]d|%[4]s %[3]d, %[1]d|%[3]d %[4]s %[1]d|%[3]d-%[4]s-%[1]d|%04[1]d%02[2]d%02[3]d", year, month, day, name))
		inputs = append(inputs, iso+randomZone(r), iso[:10], damage(r, iso),
			date+" "+randomClock(r)+pick(r, "||| am| PM")+randomZone(r)+pick(r, "|||| BC"))
	}
	return inputs
}

func clockInputs(r *rand.Rand) []string {
	inputs := split(`|x|04:05|4:5|040506|0405|040506.5|04:05 PM|12:00 am|13:00 pm|24:00|24:00:00.1|23:59:60|23:59:59.999|allballs|epoch|infinity
T04:05:06|T040506|040506-08|04:05:06-8|2003-04-12 04:05:06 America/New_York|2003-04-12|2003-02-30 04:05|2003-04-12T04:05:06|4|256100|05:06.5`)
	for range 300 {
		inputs = append(inputs, randomClock(r), randomClock(r)+randomZone(r), damage(r, randomClock(r)))
	}
	return inputs
}

func intervalInputs(r *rand.Rand) []string {
	inputs := split(`|x|0|1|1.5|-1|.5|1 2|day|1 day 1 day|1 fortnight|1 quarter|1 epoch|ago|@ 1 minute ago|1 day ago|1h30m|1d2h|10s|200ms|1 2:03:04|1 2 hours
-1 +2:03|- 1 day|1-2|-1-2|1-12|1-2 3 4:05:06|+1-2 -3 +4:05:06.789|1:2|1:2.5|100:00:00|1:60|-1:60|1:00:61|1:00 1 hour|1.5 s 1 ms|1 s 1 ms
2147483647 days|2147483648 days|-2147483648 days|-2147483648 days ago|2147483647 months|178956970 years 7 mons|178956970 years 8 mons
2147483648 years|9223372036854775807 us|9223372036854775808 us|-9223372036854775808 us|2562047788:00:54.775807|2562047789 hours
306783379 weeks|0.0000005 s|0.0000015 s|0.5 us|1.5 us|1.99 years|1. days|1 microseconds|1 millisecondsss|infinity|1 days, 2 hours
P|PT|P1Y|P1Y2M3DT4H5M6S|P1W2D|PT1.5H|P0.5Y|P-1Y-2M|PT-0.5S|P1e2D|P1H|PT1D|P1Y1Y|p1y|P1|PT1|P0001-02-03T04:05:06|P0001-02|PT04:05
P00010203T040506|P1-2-3-4|P1-|P1DT|P2147483648D|P1e16D|PY|P1Y |P1.5M|P1.5W`)
	units := strings.Fields("us ms second m hours d week mons yr decades century millennium")
	for range 1000 {
		var parts []string
		for _, unit := range r.Perm(len(units))[:1+r.IntN(4)] {
			number := fmt.Sprintf("%s%.*f", pick(r, "||-|+"), r.IntN(3)*r.IntN(5), r.Float64()*math.Pow(10, float64(r.IntN(4)*r.IntN(4))))
			parts = append(parts, number+pick(r, " | |")+units[unit])
		}
		inputs = append(inputs, strings.Join(parts, " ")+pick(r, "|||| ago| "+randomClock(r)+"| -"+randomClock(r)))
	}
	for range 200 {
		inputs = append(inputs, fmt.Sprintf("P%.2fY%.3fM%dW%.1fDT%.2fH%dM%.7fS",
			r.NormFloat64()*9, r.NormFloat64()*9, r.IntN(9), r.NormFloat64()*99, r.NormFloat64()*99, r.IntN(99), r.NormFloat64()*99))
	}
	return inputs
}
