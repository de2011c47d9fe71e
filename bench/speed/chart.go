package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	chartWidth = 720
	ours       = "#2563eb"
	theirs     = "#a1a8b3"
	ink        = "#1f2328"
)

// chart returns a measure's picture as SVG, or nothing if it has none.
func chart(name string, r *result) (title, svg string) {
	if r == nil {
		return "", ""
	}
	draw := func(title string, all []contender, figure string) (string, string) {
		if r.busy() {
			title += ", on a busy machine"
		}
		return title, bars(title, all, r.Series, figure)
	}
	switch name {
	case "decisions":
		return draw("Decisions a second at 64 connections", deciders[:3], "/64/rate")
	case "gateway":
		return draw("MCP calls a second from 64 clients", gateways[:3], "/64/rate")
	case "decide":
		return draw("Microseconds for one decision (less is better)", engines, "/us")
	case "scale":
		return draw("Decisions a second as things grow", sizes, "/64/rate")
	case "soak":
		title = "Resident memory through the soak, MB"
		return title, line(title, r.Series["resident_mb"], r.Series["minutes"].median())
	}
	return "", ""
}

type canvas struct{ strings.Builder }

// newCanvas paints its own background, so that it can be read on a dark page.
func newCanvas(title string, height int) *canvas {
	c := new(canvas)
	fmt.Fprintf(c, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="14" fill="%s">`+"\n", chartWidth, height, ink)
	fmt.Fprintf(c, "<title>%s</title>\n"+`<rect width="100%%" height="100%%" rx="6" fill="#fff"/>`+"\n"+`<text x="16" y="28" font-weight="600">%[1]s</text>`+"\n", html.EscapeString(title))
	return c
}

func (c *canvas) text(x, y float64, anchor, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, html.EscapeString(text))
}

func (c *canvas) end() string { return c.String() + "</svg>\n" }

// bars draws each median from zero, with a whisker from the lowest round to the highest.
func bars(title string, all []contender, f figures, figure string) string {
	const left, span, top, step = 210.0, 430.0, 46, 34
	all = slices.DeleteFunc(slices.Clone(all), func(c contender) bool { return len(f[c.key+figure]) == 0 })
	largest := 0.0
	for _, who := range all {
		largest = max(largest, slices.Max(f[who.key+figure]))
	}
	c := newCanvas(title, top+step*len(all)+8)
	for i, who := range all {
		s, y, colour := f[who.key+figure], float64(top+step*i), theirs
		if i == 0 {
			colour = ours
		}
		low, high := left+span*slices.Min(s)/largest, left+span*slices.Max(s)/largest
		c.text(left-10, y+17, "end", who.label)
		fmt.Fprintf(c, `<rect x="%g" y="%g" width="%.1f" height="24" fill="%s"/>`+"\n", left, y, span*s.median()/largest, colour)
		fmt.Fprintf(c, `<path d="M%.1f %gv10m0 -5H%.1fm0 -5v10" fill="none" stroke="%s"/>`+"\n", low, y+7, high, ink)
		c.text(high+8, y+17, "start", s.middle())
	}
	return c.end()
}

// line draws samples that are evenly spaced over some minutes, on an axis from zero.
func line(title string, s series, minutes float64) string {
	const left, span, bottom, rise, grid = 56.0, 630.0, 200.0, 150.0, 4
	highest := 20 * float64(int(slices.Max(s)/20)+1)
	c := newCanvas(title, 236)
	for i := range grid + 1 {
		share := float64(i) / grid
		fmt.Fprintf(c, `<path d="M%g %gh%g" stroke="#e1e4e8"/>`+"\n", left, bottom-rise*share, span)
		c.text(left-8, bottom-rise*share+5, "end", fmt.Sprintf("%g", highest*share))
		c.text(left+span*share, bottom+22, "middle", fmt.Sprintf("%.3g min", minutes*share))
	}
	var points []string
	for i, v := range s {
		points = append(points, fmt.Sprintf("%.1f,%.1f", left+span*float64(i+1)/float64(len(s)), bottom-rise*v/highest))
	}
	fmt.Fprintf(c, `<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`+"\n", strings.Join(points, " "), ours)
	return c.end()
}
