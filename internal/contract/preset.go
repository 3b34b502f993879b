package contract

import (
	"slices"
	"strings"
)

// Phase is the moment at which a named scenario strikes.
type Phase string

// The phases.
const (
	BeforeReplayedDelivery    Phase = "before_replayed_delivery"
	AfterEffectBeforeResponse Phase = "after_effect_before_response"
	BeforeEffect              Phase = "before_effect"
	AfterNode                 Phase = "after_node"
)

// Preset is a named scenario: one fault of one kind, and the sender's retries.
type Preset struct {
	ID    string `json:"id"`
	Phase Phase  `json:"phase"`
	// EffectID aims it at one effect. If it is empty, each is tried in turn.
	EffectID string `json:"effectId,omitempty"`
	// Text says what happens.
	Text string `json:"text"`
}

// Presets returns the four named scenarios that every plan has.
func Presets() []Preset {
	return []Preset{
		{ID: "duplicate_delivery", Phase: BeforeReplayedDelivery, Text: "The same event arrives twice."},
		{ID: "timeout_after_effect", Phase: AfterEffectBeforeResponse, Text: "The effect lands, its response is lost, and the sender retries."},
		{ID: "rate_limit_before_effect", Phase: BeforeEffect, Text: "The provider refuses with a 429, and the sender retries."},
		{ID: "partial_failure_after_node", Phase: AfterNode, Text: "The execution dies after a node, and the sender retries."},
	}
}

// Presets returns the plan's named scenarios: the four, and the last three of
// them aimed at each effect, such as "timeout_after_refund".
func (c *Contract) Presets() []Preset {
	presets := Presets()
	for _, effect := range c.Effects {
		for _, preset := range Presets()[1:] {
			preset.ID, preset.EffectID = preset.ID[:strings.LastIndexByte(preset.ID, '_')+1]+effect.noun(), effect.ID
			if effect.Role == "" && !slices.ContainsFunc(presets, func(other Preset) bool { return other.ID == preset.ID }) {
				presets = append(presets, preset)
			}
		}
	}
	return presets
}
