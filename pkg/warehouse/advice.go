package warehouse

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

var comparedFraction = regexp.MustCompile(`(?i)(?:[=<>]|\bbetween|\band|\bin\s*\((?:\s*-?[\d.]+\s*,)*)\s*(-?\d{1,20}\.\d{1,18})\b`)

// InexactComparison returns the first number that a query compares unquoted, and that may not equal the same amount, or "".
// ClickHouse reads it as a float, and so turns the amount into one: by dividing its 18-place integer, which is rounded first.
func InexactComparison(sql string) string {
	for _, match := range comparedFraction.FindAllStringSubmatch(sql, -1) {
		number, _ := new(big.Rat).SetString(match[1] + "e18")
		if _, exact := number.Float64(); !exact {
			return match[1]
		}
	}
	return ""
}

// withUsage adds how to ask a question to the error of a query that left out its parameters, which the server's does not say.
func withUsage(err error, sql string) error {
	if err == nil || !strings.Contains(err.Error(), "Empty list of columns") && !strings.Contains(err.Error(), "Substitution") {
		return err
	}
	for _, q := range Questions() {
		if regexp.MustCompile(`(?i)\b(from|join)\s+(\w+\.)?` + q.Name + `\b`).MatchString(sql) {
			return fmt.Errorf("%w; %s takes parameters: write %s(%s = ...), or run `truefill sql --question %[2]s`",
				err, q.Name, q.Name, strings.Join(q.Parameters, " = ..., "))
		}
	}
	return err
}
