package main

import (
	_ "embed"
	"encoding/csv"
	"fmt"
	"strings"
)

//go:embed survey.csv
var surveyText string

type span struct {
	ID        string  `json:"span_id"`
	AssetID   string  `json:"asset_id"`
	Species   string  `json:"species"`
	Patrolled float64 `json:"patrol_clearance_m"`
	Protected bool    `json:"protected_trees"`
	Cost      int     `json:"trim_cost_usd"`
	// clearance is the truth, in metres. Only the photo shows it.
	clearance float64
}

type asset struct {
	ID      string `json:"asset_id"`
	Voltage int    `json:"voltage_kv"`
	Live    bool   `json:"live"`
}

type survey struct {
	spans  map[string]span
	assets map[string]asset
}

func readSurvey() (survey, error) {
	s := survey{map[string]span{}, map[string]asset{}}
	reader := csv.NewReader(strings.NewReader(surveyText))
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	if err != nil {
		return s, err
	}
	for _, row := range rows[1:] {
		sp, a := span{ID: row[0], AssetID: row[1], Species: row[2]}, asset{ID: row[1]}
		if _, err := fmt.Sscan(strings.Join(row[3:], " "), &a.Voltage, &sp.clearance, &sp.Patrolled, &sp.Protected, &sp.Cost); err != nil {
			return s, fmt.Errorf("survey.csv: %s: %w", sp.ID, err)
		}
		s.spans[sp.ID], s.assets[a.ID] = sp, a
	}
	return s, nil
}

func (s survey) span(id string) (span, error) {
	sp, known := s.spans[id]
	if !known {
		return sp, fmt.Errorf("there is no span %q", id)
	}
	return sp, nil
}
