// Package call models the nodes that ask a provider: apps and language models.
package call
