package main

import (
	"fmt"
	"math"
	"strings"
)

const (
	plotWidth, plotHeight   = 900, 400
	panelWidth, panelHeight = 350, 260
	panelTop                = 44
)

// strokes can be told apart with any colour vision. A dashed line is a peer that only places.
var strokes = map[string]string{
	ours:             `stroke="#0072b2" stroke-width="3.5"`,
	"ccxt-ws":        `stroke="#d55e00"`,
	"ccxt-ws-bare":   `stroke="#d55e00" stroke-dasharray="5 3"`,
	"ccxt-rest":      `stroke="#009e73"`,
	"ccxt-rest-bare": `stroke="#009e73" stroke-dasharray="5 3"`,
	"nautilus":       `stroke="#cc79a7"`,
}

// line is one system's median time at each of the percentiles.
type line struct {
	system
	times []float64
}

func (r *results) lines(of func(latencyRun) curve) (lines []line) {
	for _, sys := range allSystems("") {
		l := line{system: sys}
		for _, p := range percentiles {
			l.times = append(l.times, r.latency(sys.name, func(run latencyRun) float64 { return of(run).at(p) }))
		}
		if l.times[0] > 0 {
			lines = append(lines, l)
		}
	}
	return lines
}

// plot draws intent to wire by percentile, idle and paced, on one logarithmic scale.
func (r *results) plot() string {
	idle, paced := r.lines(func(run latencyRun) curve { return run.Idle }), r.lines(func(run latencyRun) curve { return run.Paced })
	low, high := 2.0, 4.0 // Powers of ten, of microseconds.
	for _, l := range append(idle, paced...) {
		low, high = min(low, math.Floor(math.Log10(l.times[0]))), max(high, math.Ceil(math.Log10(l.times[len(l.times)-1])))
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#222">
<title>Intent to wire by percentile</title>
<rect width="100%%" height="100%%" fill="#fff"/>
`, plotWidth, plotHeight)
	drawPanel(&svg, 80, "Intent to wire, idle", idle, low, high)
	drawPanel(&svg, 520, fmt.Sprintf("Intent to wire, at %s orders a second", count(r.latency(ours, pacedRate))), paced, low, high)
	for i, l := range idle {
		x, y := 80+i%3*280, panelTop+panelHeight+52+i/3*22
		fmt.Fprintf(&svg, `<g stroke-width="1.8"><path d="M%d %dh30" %s/></g><text x="%d" y="%d">%s</text>`+"\n", x, y, strokes[l.name], x+38, y+4, l.title)
	}
	return svg.String() + "</svg>\n"
}

func drawPanel(svg *strings.Builder, left int, title string, lines []line, low, high float64) {
	// Each further nine of the percentile takes the same width.
	x := func(percentile float64) float64 { return -math.Log10(1-percentile/100) / 3 * panelWidth }
	y := func(us float64) float64 { return (high - math.Log10(us)) / (high - low) * panelHeight }
	fmt.Fprintf(svg, `<g transform="translate(%d %d)"><text y="-18" font-weight="bold" font-size="14">%s</text>`+"\n", left, panelTop, title)
	for power := low; power <= high; power++ {
		us := math.Pow(10, power)
		fmt.Fprintf(svg, `<path d="M0 %.1fh%d" stroke="#ddd"/><text x="-8" y="%.1f" text-anchor="end">%g ms</text>`+"\n", y(us), panelWidth, y(us)+4, us/1000)
	}
	for _, p := range []float64{50, 90, 99, 99.9} {
		fmt.Fprintf(svg, `<path d="M%.1f 0v%d" stroke="#ddd"/><text x="%.1[1]f" y="%[3]d" text-anchor="middle">p%[4]g</text>`+"\n", x(p), panelHeight, panelHeight+18, p)
	}
	svg.WriteString(`<g fill="none" stroke-width="1.8" stroke-linejoin="round">` + "\n")
	for _, l := range lines {
		var points []string
		for i, us := range l.times {
			points = append(points, fmt.Sprintf("%.1f,%.1f", x(percentiles[i]), y(us)))
		}
		fmt.Fprintf(svg, `<polyline points="%s" %s/>`+"\n", strings.Join(points, " "), strokes[l.name])
	}
	svg.WriteString("</g></g>\n")
}
