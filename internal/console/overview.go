package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/console/chart"
	"github.com/runtime-os/runtimeos/internal/insight"
)

// chartedCurrencies is the most currencies that get a chart of their own.
const chartedCurrencies = 3

type overviewPage struct {
	insight.Overview
	Days                    int
	Charts                  []plot
	StampAnswers, StampRate int
}

// plot is a chart, with the same figures as a sentence and as a table.
type plot struct {
	chart.Chart
	Title, Summary string
	Palette        string   // the class that colours its series
	Series         []string // their names
	Rows           [][]string
}

func (c *Console) showOverview(r *request) error {
	days, _ := strconv.Atoi(cmp.Or(r.FormValue("days"), "7")) // What is no number is refused as 0.
	o, err := c.insight.Overview(r.Context(), r.reader(), days)
	if err != nil {
		return err
	}
	p := overviewPage{Overview: o, Days: days, StampAnswers: insight.StampAnswers, StampRate: insight.StampRate}
	p.Charts = append([]plot{verdictPlot(o), waitingPlot(o)}, spendPlots(o)...)
	return r.render("overview", "Overview", p)
}

func verdictPlot(o insight.Overview) plot {
	p := plot{Title: "Verdicts", Palette: "verdicts", Series: []string{"Act", "Ask", "Stop"}, Summary: "No call was decided in this period."}
	if o.Total() > 0 {
		p.Summary = fmt.Sprintf("%s: %s Act, %s Ask and %s Stop.", plural(o.Total(), "decision"), money(o.Act, ""), money(o.Ask, ""), money(o.Stop, ""))
	}
	return p.fill(o, chart.Numbers, func(f insight.Figures) ([]float64, []string) {
		if f.Total() == 0 {
			return nil, nil
		}
		return []float64{float64(f.Act), float64(f.Ask), float64(f.Stop)}, []string{money(f.Act, ""), money(f.Ask, ""), money(f.Stop, "")}
	})
}

func waitingPlot(o insight.Overview) plot {
	p := plot{Title: "Waiting for a person", Palette: "waits", Series: []string{"Median", "90th percentile"}, Summary: "No Ask was answered in this period."}
	if o.Answered() > 0 {
		p.Summary = fmt.Sprintf("Half were answered within %s, and nine in ten within %s.", spoken(o.Median), spoken(o.P90))
	}
	return p.fill(o, chart.Seconds, func(f insight.Figures) ([]float64, []string) {
		if f.Answered() == 0 {
			return nil, nil
		}
		return []float64{f.Median.Seconds(), (f.P90 - f.Median).Seconds()}, []string{spoken(f.Median), spoken(f.P90)}
	})
}

func spendPlots(o insight.Overview) []plot {
	currencies := slices.SortedFunc(maps.Keys(o.Spent), func(a, b string) int { return cmp.Or(o.Spent[b].Cmp(o.Spent[a]), cmp.Compare(a, b)) })
	currencies = slices.DeleteFunc(currencies, func(c string) bool { return c == insight.Other || o.Spent[c].Sign() == 0 })
	var plots []plot
	for i, currency := range currencies {
		total := money(o.Spent[currency], currency)
		if i >= chartedCurrencies {
			plots[len(plots)-1].Summary += " Also " + total + "."
			continue
		}
		p := plot{Title: "Spend", Palette: "spend", Series: []string{cmp.Or(currency, "Amount")}, Summary: total + " in calls that ran, or may have."}
		plots = append(plots, p.fill(o, chart.Numbers, func(f insight.Figures) ([]float64, []string) {
			spent := f.Spent[currency]
			height, err := spent.APD().Float64()
			if spent.Sign() == 0 {
				return nil, nil
			} else if err != nil || height > 1e300 {
				height = 1e300 // The table has the exact figure.
			}
			return []float64{height}, []string{money(spent, "")}
		}))
	}
	return plots
}

// fill gives a plot each period's values, to draw and in words. A period with none has no row.
func (p plot) fill(o insight.Overview, scale chart.Scale, values func(insight.Figures) ([]float64, []string)) plot {
	axis, full := "2 Jan", "Mon 2 Jan"
	if o.Hourly {
		axis, full = "15:04", "Mon 15:04"
	} else if len(o.Series) <= 7 {
		axis = "Mon"
	}
	var columns []chart.Column
	for _, f := range o.Series {
		heights, words := values(f)
		tip := []string{f.Start.Format(full)}
		if words != nil {
			p.Rows = append(p.Rows, slices.Concat(tip, words))
		}
		for i, word := range words {
			tip = append(tip, p.Series[i]+": "+word)
		}
		columns = append(columns, chart.Column{Label: f.Start.Format(axis), Tip: strings.Join(tip, "\n"), Values: heights})
	}
	p.Chart = chart.New(columns, scale)
	return p
}
