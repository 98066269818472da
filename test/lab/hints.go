package lab

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// chooseDisk picks as the real agent does: the first disk that matches, however
// many do, and with no hints the smallest of 4 GiB or more.
func chooseDisk(disks []Disk, hints object) (int, error) {
	chosen := -1
	for _, i := range inNameOrder(disks) {
		disk := disks[i]
		if len(hints) == 0 && disk.Size >= 4*GiB && (chosen < 0 || disk.Size < disks[chosen].Size) {
			chosen = i
		}
		if len(hints) > 0 && matchesAll(disk, hints) {
			return i, nil
		}
	}
	if chosen < 0 {
		return 0, fmt.Errorf("No suitable device was found for deployment using these hints %v", hints)
	}
	return chosen, nil
}

func inNameOrder(disks []Disk) []int {
	order := make([]int, len(disks))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(disks[a].Name, disks[b].Name) })
	return order
}

func matchesAll(disk Disk, hints object) bool {
	reported := disk.report()
	for name, hint := range hints {
		expression := strings.ToLower(strings.TrimSpace(fmt.Sprint(hint)))
		switch value := reported[name].(type) {
		case string:
			if !matchesText(strings.ToLower(strings.TrimSpace(value)), expression) {
				return false
			}
		case int64:
			if !matchesSize(float64(value)/GiB, expression) {
				return false
			}
		case bool:
			if strconv.FormatBool(value) != expression {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func matchesText(value, expression string) bool {
	if part, ok := strings.CutPrefix(expression, "<in>"); ok {
		return strings.Contains(value, strings.TrimSpace(part))
	}
	return value == strings.TrimSpace(strings.TrimPrefix(expression, "s=="))
}

func matchesSize(size float64, expression string) bool {
	number, err := strconv.ParseFloat(strings.TrimLeft(expression, ">= "), 64)
	return err == nil && (size == number || size > number && strings.HasPrefix(expression, ">="))
}
