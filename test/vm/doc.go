// Package vm holds the tests of `make test-vm`, in which the product installs
// an emulated server that runs Ironic's real agent. See docs/contributing/testing.md.
package vm
