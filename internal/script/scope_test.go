package script

import (
	"time"

	"retryproof/internal/item"
	"retryproof/internal/value"
)

// testScope is a node named "Here" that follows "Hook" and "List".
type testScope struct {
	input       []item.Item
	now         time.Time
	seed        uint64
	static      value.Value
	variables   value.Value
	staticReads int
	seedReads   int
}

const sampleJSON = `{"id":"evt_1","n":5,"half":0.5,"zero":0,"yes":true,"no":false,"nothing":null,"empty":"",
	"text":" Hello, World ","digits":"42","wide":"é😀ß","when":"2026-03-01T10:20:30.000Z","list":[3,"a",null,[1,2]],"none":[],
	"user":{"name":"Ada","tags":["x","y"],"first name":"A"},"rows":[{"k":1,"v":"a"},{"k":2,"v":"b"}]}`

func itemsOf(texts ...string) []item.Item {
	items := make([]item.Item, len(texts))
	for i, text := range texts {
		items[i] = item.From(i, value.MustParse(text))
	}
	return items
}

func newScope() *testScope {
	return &testScope{
		input:  itemsOf(sampleJSON, `{"id":"evt_2"}`),
		now:    time.Date(2026, 3, 4, 15, 6, 7, 89e6, time.UTC),
		static: value.EmptyObject,
		variables: value.MustParse(`{"$env":{"HOST":"a.example"},"$execution":{"id":"7"},"$runIndex":0,"$prevNode":{"name":"List"},
			"$parameter":{"own":"={{ $json.n + 1 }}","loop":"={{ $parameter.loop }} "},"$fromAI":{"given":3}}`),
	}
}

func (s *testScope) Input(int) []item.Item { return s.input }

func (s *testScope) Incoming() []item.Item { return s.input }

func (s *testScope) Output(name string, _, _ int) ([]item.Item, error) {
	switch name {
	case "Hook":
		return itemsOf(`{"body":{"id":1}}`), nil
	case "List":
		return itemsOf(`{"at":0}`, `{"at":1}`, `{"at":2}`), nil
	}
	return nil, expressionError("no node %q", name)
}

func (s *testScope) Paired(name string, index int) (item.Item, error) {
	items, err := s.Output(name, -1, -1)
	if err != nil {
		return item.Item{}, err
	}
	return items[min(max(index, 0), len(items)-1)], nil
}

func (s *testScope) Describe(name string) (value.Value, error) {
	_, err := s.Output(name, -1, -1)
	return value.MustParse(`{"isExecuted":true,"runIndex":0,"params":{"path":"p"},"context":{"done":false}}`), err
}

func (s *testScope) Variable(name string) value.Value { return s.variables.Get(name) }
func (s *testScope) NodeName() string                 { return "Here" }
func (s *testScope) Now() time.Time                   { return s.now }
func (s *testScope) Seed() uint64                     { s.seedReads++; return s.seed }
func (s *testScope) StaticData() value.Value          { s.staticReads++; return s.static }
func (s *testScope) SetStaticData(data value.Value)   { s.static = data }
