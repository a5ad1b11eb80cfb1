package main

import (
	"slices"

	"github.com/truefill/truefill/pkg/pb"
)

// lacksSymbol reports whether an account refused a filter because it has no such symbol.
func lacksSymbol(err error) bool {
	return err != nil && slices.Contains([]string{pb.CodeUnknownSymbol, pb.CodeUnsupported}, asRefusal(err).GetCode())
}

// eachWithSymbol visits accounts until one fails. Venues list different symbols, so an account that
// lacks the one asked for is passed over, and only a symbol that all of them lack is an error.
func eachWithSymbol[A any](accounts []A, lacks func(error) bool, visit func(A) error) error {
	var lacking []error
	for _, account := range accounts {
		if err := visit(account); lacks(err) {
			lacking = append(lacking, err)
		} else if err != nil {
			return err
		}
	}
	if len(lacking) > 0 && len(lacking) == len(accounts) {
		return lacking[0]
	}
	return nil
}

// stopsWithSymbol does the same for accounts that were asked all at once.
func stopsWithSymbol(stops []*stop) []*stop {
	having := slices.DeleteFunc(slices.Clone(stops), func(s *stop) bool { return s.failure != nil && lacksSymbol(s.failure) })
	if len(having) == 0 {
		return stops
	}
	return having
}
