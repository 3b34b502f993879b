// Package web models the nodes that speak HTTP: Webhook, Respond to Webhook and HTTP Request.
package web
