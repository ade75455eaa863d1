package functions

import (
	"math"

	"github.com/streamdb/streamdb/sql/types"
)

// The functions here take or give degrees. Their results are exact where those are whole or half numbers.

func init() {
	for name, compute := range map[string]func(float64) float64{
		"sind": sineOfDegrees, "cosd": cosineOfDegrees,
		"tand":  func(x float64) float64 { return withoutNegativeZero(sineOfDegrees(x) / cosineOfDegrees(x)) },
		"cotd":  func(x float64) float64 { return withoutNegativeZero(cosineOfDegrees(x) / sineOfDegrees(x)) },
		"asind": func(x float64) float64 { return inDegrees(arcSine(x), math.Abs(x) == 0.5) },
		"acosd": func(x float64) float64 { return inDegrees(arcCosine(x), math.Abs(x) == 0.5) },
		"atand": func(x float64) float64 { return inDegrees(math.Atan(x), false) },
	} {
		define(name, takes(types.Float8), types.Float8, map1(partial(compute)))
	}
	define("atan2d", takes(types.Float8, types.Float8), types.Float8, map2(func(y, x float64) (float64, error) {
		return inDegrees(math.Copysign(math.Atan2(y, x), y), false), nil
	}))
}

func withoutNegativeZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x
}

// inDegrees converts an angle, which may be known to be a whole number of them.
func inDegrees(radians float64, whole bool) float64 {
	degrees := radians / (math.Pi / 4) * 45
	if whole {
		return math.Round(degrees)
	}
	return degrees
}

// firstQuadrant mirrors an angle into the range from 0 to 90, and returns the signs of its sine and cosine.
func firstQuadrant(x float64) (angle, sine, cosine float64) {
	angle, sine, cosine = math.Mod(x, 360), 1, 1
	if angle < 0 {
		angle, sine = -angle, -1
	}
	if angle > 180 {
		angle, sine = 360-angle, -sine
	}
	if angle > 90 {
		angle, cosine = 180-angle, -1
	}
	return angle, sine, cosine
}

func sineOfDegrees(x float64) float64 {
	angle, sign, _ := firstQuadrant(x)
	return sign * acuteSine(angle)
}

func cosineOfDegrees(x float64) float64 {
	angle, _, sign := firstQuadrant(x)
	return sign * acuteSine(90-angle)
}

func acuteSine(angle float64) float64 {
	if angle == 30 {
		return 0.5
	}
	return math.Sin(angle * radiansPerDegree)
}
