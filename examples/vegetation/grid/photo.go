package main

import (
	"bytes"
	"crypto/sha256"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
)

const (
	scale         = 10 // pixels to the metre
	width, height = 480, 220
	ground        = 200
	left, right   = 20, 460 // the poles
	hung, sag     = 30, 22
)

var (
	sky    = color.RGBA{200, 225, 245, 255}
	soil   = color.RGBA{170, 150, 110, 255}
	wood   = color.RGBA{110, 80, 55, 255}
	leaves = color.RGBA{50, 130, 60, 255}
)

// conductor is the row of the wire in a column.
func conductor(x int) int {
	t := float64(x-left) / (right - left)
	return hung + int(math.Round(4*sag*t*(1-t)))
}

// photo draws a span from the side. Its id places the trees, and one of them has its clearance.
func photo(s span) ([]byte, error) {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	fill := func(c color.Color, x0, y0, x1, y1 int) {
		draw.Draw(picture, image.Rect(x0, y0, x1, y1), image.NewUniform(c), image.Point{}, draw.Src)
	}
	fill(sky, 0, 0, width, ground)
	fill(soil, 0, ground, width, height)
	const trees = 4
	luck := sha256.Sum256([]byte(s.ID))
	for i := range trees {
		x, radius, gap := 90+90*i+int(luck[i]%30), 20+int(luck[trees+i]%12), int(math.Round(s.clearance*scale))
		if i != int(luck[31])%trees {
			gap += 8 + int(luck[2*trees+i]%20)
		}
		middle := conductor(x) + 1 + gap + radius
		fill(wood, x-2, middle, x+3, ground)
		for dx := -radius; dx <= radius; dx++ {
			half := int(math.Sqrt(float64(radius*radius - dx*dx)))
			fill(leaves, x+dx, middle-half, x+dx+1, middle+half)
		}
	}
	fill(wood, left-3, hung-8, left, ground)
	fill(wood, right, hung-8, right+3, ground)
	for x := left; x < right; x++ {
		fill(color.Black, x, conductor(x)-1, x+1, conductor(x)+1)
	}
	var out bytes.Buffer
	err := png.Encode(&out, picture)
	return out.Bytes(), err
}
