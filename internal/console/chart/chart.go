// Package chart lays out stacked bars for a template to draw as SVG. Places across
// are percentages and places down are pixels, so text keeps its size at any width.
package chart

import (
	"math"
	"strconv"
	"time"
)

const (
	// top and base are where the scale ends and begins, in pixels from the top.
	top, base = 10.0, 160.0
	// thinnest keeps a rare value, such as one Stop among thousands of Acts, in sight.
	thinnest = 2.0
	barShare = 0.7
)

// Column is one period. Its values are stacked from the first up.
type Column struct {
	Label, Tip string
	Values     []float64
}

// Scale returns a round step of at least a size, and how to write its multiples.
type Scale func(least float64) (step float64, label func(float64) string)

// Chart is a chart that is ready to draw.
type Chart struct {
	Grid []Line
	Bars []Bar
}

// Line is a line of the scale.
type Line struct{ Y, Label string }

// Bar is a column in its place. Only some have a Label.
type Bar struct {
	X, Width, Middle string
	Label, Tip       string
	Parts            []Part
}

// Part is one value of a column.
type Part struct {
	Series    int
	Y, Height string
}

// New lays columns out.
func New(columns []Column, scale Scale) Chart {
	var most float64
	for _, c := range columns {
		var sum float64
		for _, v := range c.Values {
			sum += max(0, v)
		}
		most = max(most, sum)
	}
	step, label := scale(most / 4)
	steps := max(1, math.Ceil(most/step))
	var c Chart
	for i := 0.0; i <= steps; i++ {
		c.Grid = append(c.Grid, Line{number(base - (base-top)*i/steps), label(i * step)})
	}
	width, every := 100/float64(len(columns)), 1
	if len(columns) > 7 {
		every = (len(columns) + 3) / 4
	}
	for i, column := range columns {
		middle := width * (float64(i) + 0.5)
		bar := Bar{X: number(middle-width*barShare/2) + "%", Width: number(width*barShare) + "%", Middle: number(middle) + "%", Tip: column.Tip}
		if (len(columns)-1-i)%every == 0 {
			bar.Label = column.Label
		}
		y := base
		for series, v := range column.Values {
			if v > 0 {
				height := max(thinnest, (base-top)*v/(steps*step))
				y -= height
				bar.Parts = append(bar.Parts, Part{series, number(y), number(height)})
			}
		}
		c.Bars = append(c.Bars, bar)
	}
	return c
}

func number(v float64) string { return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64) }

// Numbers is the Scale of counts and amounts.
func Numbers(least float64) (step float64, label func(float64) string) {
	power := math.Pow(10, math.Floor(math.Log10(max(1, least))))
	for _, times := range []float64{1, 2, 5, 10} {
		if step = times * power; step >= least {
			break
		}
	}
	return step, func(v float64) string {
		for _, suffix := range []string{"", "k", "M", "B", "T"} {
			if v < 1000 {
				return number(v) + suffix
			}
			v /= 1000
		}
		return strconv.FormatFloat(v*1e15, 'g', 2, 64)
	}
}

// Seconds is the Scale of durations.
func Seconds(least float64) (step float64, label func(float64) string) {
	unit, suffix := 24*time.Hour, " d"
	switch {
	case least <= 20:
		unit, suffix = time.Second, " s"
	case least <= 20*60:
		unit, suffix = time.Minute, " min"
	case least <= 10*3600:
		unit, suffix = time.Hour, " h"
	}
	step, plain := Numbers(least / unit.Seconds())
	return step * unit.Seconds(), func(v float64) string { return plain(v/unit.Seconds()) + suffix }
}
