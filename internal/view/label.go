package view

import (
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/node/call"
	"retryproof/internal/workflow"
)

// typeWords turns a type such as "httpRequest" into "HTTP Request".
func typeWords(n *workflow.Node) string {
	text := words(n.ShortType())
	for _, brand := range []string{"Whats App", "Open AI", "Open Router", "Mongo DB", "Mongo Db", "My SQL", "Pay Pal", "You Tube", "Linked In", "Click Up", "Woo Commerce"} {
		text = strings.Replace(text, brand, strings.Replace(brand, " ", "", 1), 1)
	}
	return text
}

func words(camel string) string {
	parts := call.Words(camel)
	for i, part := range parts {
		if parts[i] = Capital(part); slices.Contains([]string{"Http", "Html", "Xml", "Ai", "Lm", "Llm", "Sql", "Rss", "Mcp", "Ftp", "Ssh", "Jwt", "Aws"}, parts[i]) {
			parts[i] = strings.ToUpper(part)
		}
	}
	return strings.Join(parts, " ")
}

// iconOf chooses a picture by what a node does, since we ship no vendor's logo.
func iconOf(n *workflow.Node, model node.Model) string {
	name := strings.ToLower(n.ShortType())
	switch name {
	case "if", "switch", "textclassifier":
		return "branch"
	case "filter", "limit", "removeduplicates":
		return "filter"
	case "merge", "aggregate", "comparedatasets", "summarize":
		return "merge"
	case "splitinbatches":
		return "loop"
	case "set", "renamekeys":
		return "pencil"
	case "code", "function", "functionitem", "html", "xml", "markdown", "toolcode":
		return "code"
	case "wait", "scheduletrigger", "cron", "interval", "datetime":
		return "clock"
	case "respondtowebhook":
		return "reply"
	case "stopanderror", "errortrigger":
		return "warning"
	case "noop":
		return "next"
	}
	for _, family := range []struct{ icon, parts string }{
		{"globe", "httprequest graphql"},
		{"table", "sheets airtable datatable excel baserow nocodb notion"},
		{"store", "postgres mysql redis supabase mongo vectorstore memory"},
		{"mail", "mail outlook sendgrid"},
		{"spark", "lmchat openai agent chain gemini anthropic embeddings"},
		{"chat", "slack telegram discord whatsapp twilio teams chat"},
		{"card", "stripe paypal quickbooks xero"},
		{"file", "file drive dropbox docs binary formtrigger"},
	} {
		if slices.ContainsFunc(strings.Fields(family.parts), func(part string) bool { return strings.Contains(name, part) }) {
			return family.icon
		}
	}
	switch {
	case model.Kind == node.KindTrigger:
		return "bolt"
	case strings.HasPrefix(n.Type, node.LangChain):
		return "spark"
	case model.Kind == node.KindStore:
		return "store"
	case model.Kind == node.KindLogic && !strings.HasSuffix(name, "tool"):
		return "list"
	}
	return "cube"
}

// outputLabels names each output. A lone output has no name.
func outputLabels(n *workflow.Node, model node.Model) []string {
	var labels []string
	switch n.ShortType() {
	case "if":
		labels = []string{"true", "false"}
	case "splitInBatches":
		if labels = []string{"done", "loop"}; n.Version < 3 {
			labels = []string{"loop", "done"}[:max(1, min(2, model.Outputs))]
		}
	case "switch":
		for _, rule := range n.Parameters.Get("rules", "values").Elems() {
			labels = append(labels, rule.Get("outputKey").StrOr(strconv.Itoa(len(labels))))
		}
	case "textClassifier":
		for _, category := range n.Parameters.Get("categories", "categories").Elems() {
			labels = append(labels, category.Get("category").Str())
		}
	}
	count, failing := max(1, model.Outputs), 0
	if n.OnError == workflow.ContinueError {
		failing = 1
	}
	for _, link := range n.Out {
		count = max(count, link.Output+1-failing)
	}
	for len(labels) < min(count, mostPorts) {
		labels = append(labels, strconv.Itoa(len(labels)))
	}
	if labels = labels[:min(len(labels), mostPorts)]; len(labels) == 1 && labels[0] == "0" {
		labels[0] = strings.Repeat("success", failing)
	}
	return append(labels, []string{"error"}[:failing]...)
}

func socketLabel(linkType string) string {
	if linkType == "ai_languageModel" {
		return "Model"
	}
	parts := strings.Fields(words(strings.TrimPrefix(linkType, "ai_")))
	return shorten(strings.Join(parts[max(0, len(parts)-1):], ""), 10)
}

// socketRank puts sockets in the order in which people place their sub-nodes.
func socketRank(linkType string) int {
	return -slices.Index([]string{"ai_tool", "ai_memory", "ai_embedding", "ai_languageModel"}, linkType)
}
