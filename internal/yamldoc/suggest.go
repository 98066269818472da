package yamldoc

import "strings"

func didYouMean(word string, options []string) string {
	if meant, _ := Nearest(word, options); meant != "" {
		return "; did you mean " + meant + "?"
	}
	return ""
}

// Nearest returns the option that word is most likely a slip for, or "", and how many edits away it is.
func Nearest(word string, options []string) (meant string, distance int) {
	word = strings.ToLower(word)
	for _, option := range options {
		allowed := 1 + len(option)/4
		if len(word) > len(option)+allowed || len(word) < len(option)-allowed {
			continue
		}
		if d := editDistance(word, strings.ToLower(option)); d <= allowed && (meant == "" || d < distance) {
			meant, distance = option, d
		}
	}
	return meant, distance
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b string) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		before, above, row = above, row, before
		row[0] = i + 1
		for j := range len(b) {
			best := min(above[j], above[j+1], row[j]) + 1
			if a[i] == b[j] {
				best = min(best, above[j])
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				best = min(best, before[j-1]+1)
			}
			row[j+1] = best
		}
	}
	return row[len(b)]
}
