// Package code models the nodes that run the user's JavaScript.
package code
