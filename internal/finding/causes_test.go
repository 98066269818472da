package finding_test

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const causesPage = "../../docs/reference/causes.md"

func TestEveryCauseHasOneEntryInTheManual(t *testing.T) {
	declared, documented := declaredCauses(t), documentedCauses(t)
	// Each of these is one fault that two steps can find.
	shared := map[string][]string{
		"listed-twice": {"discover.ListedTwice", "host.CauseListedTwice"},
	}
	kebabCase := regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	for _, code := range slices.Sorted(maps.Keys(declared)) {
		constants := slices.Sorted(slices.Values(declared[code]))
		if documented[code] != 1 {
			t.Errorf("%s (%s) has %d entries in %s, and must have one", code, constants, documented[code], causesPage)
		}
		if (len(constants) > 1 || shared[code] != nil) && !slices.Equal(constants, shared[code]) {
			t.Errorf("%s is the code of %s, and is meant to be shared by %s", code, constants, shared[code])
		}
		if !kebabCase.MatchString(code) {
			t.Errorf("%q (%s) is not in kebab case", code, constants)
		}
	}
	for code := range documented {
		if declared[code] == nil {
			t.Errorf("%s has an entry for %s, which is no cause", causesPage, code)
		}
	}
}

// documentedCauses counts the rows that have each code in their first cell.
func documentedCauses(t *testing.T) map[string]int {
	page, err := os.ReadFile(causesPage)
	if err != nil {
		t.Fatal(err)
	}
	code := regexp.MustCompile("`([^`]+)`")
	rows := map[string]int{}
	for line := range strings.Lines(string(page)) {
		if cells := strings.Split(line, "|"); len(cells) > 2 && cells[0] == "" {
			for _, match := range code.FindAllStringSubmatch(cells[1], -1) {
				rows[match[1]]++
			}
		}
	}
	return rows
}

// declaredCauses returns the names of the constants that have each code.
// It fails the test for a code that is used without such a constant, and so would have no entry.
func declaredCauses(t *testing.T) map[string][]string {
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo,
		// The product is built without cgo, so this finds its dependencies in the build cache.
		Env: append(os.Environ(), "CGO_ENABLED=0"),
	}, "../...")
	if err != nil {
		t.Fatal(err)
	}
	if packages.PrintErrors(loaded) > 0 {
		t.Fatal("the product doesn't compile")
	}
	constants, used := map[string][]string{}, map[string]token.Position{}
	for _, p := range loaded {
		visit := func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.ValueSpec:
				for _, name := range node.Names {
					if declared, isConstant := p.TypesInfo.Defs[name].(*types.Const); isConstant && isCause(declared.Type()) {
						code := constant.StringVal(declared.Val())
						constants[code] = append(constants[code], p.Name+"."+name.Name)
					}
				}
			case ast.Expr:
				if value := p.TypesInfo.Types[node].Value; value != nil && isCause(p.TypesInfo.TypeOf(node)) {
					used[constant.StringVal(value)] = p.Fset.Position(node.Pos())
				}
			}
			return true
		}
		for _, file := range p.Syntax {
			ast.Inspect(file, visit)
		}
	}
	for code, where := range used {
		if code != "" && constants[code] == nil {
			t.Errorf("%s: the cause %q needs a constant of the type finding.Cause", where, code)
		}
	}
	return constants
}

func isCause(candidate types.Type) bool {
	return strings.HasSuffix(candidate.String(), "/finding.Cause")
}
