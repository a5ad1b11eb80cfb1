module github.com/truefill/truefill/test

go 1.26.0

require github.com/truefill/truefill v0.0.0

replace github.com/truefill/truefill => ../
