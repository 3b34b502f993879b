package propose_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"retryproof/internal/propose"
)

func TestBothSidesOfAConditionAreReached(t *testing.T) {
	for _, expression := range []string{
		`$json.body.type === 'refund' && $json.body.amount > 500`,
		`['gold', 'silver'].includes($json.body.tier.toLowerCase())`,
		`/^INV-\d{4}$/.test($json.body.number)`,
		`$json.body.items.some(i => i.sku.startsWith('X') && i.quantity >= 7)`,
		`$json.body.items.length > 3`,
		`$json.body.fields.find(f => f.label === 'Budget').value > 9000`,
		`$json.body.answers[2].text === 'yes' && $json.body.answers[0].text === 'no'`,
		`JSON.parse($json.body.payload).actions[0].value === 'approve'`,
		`$json.body.text.split(':')[1].trim() === 'go'`,
		`Number($json.body.text.match(/Score: (\d+)/)[1]) >= 80`,
		`$json.body.text.split(/\s+/).length > 50`,
		`new Date($json.body.due).getTime() < Date.now() - 3 * 86400000`,
		`$json.headers['x-token'] === $env.TOKEN`,
		`$json.body.email === $json.query.email`,
		`!$json.body.honeypot`,
		`$now.weekday === 6`,
	} {
		t.Run(expression, func(t *testing.T) {
			draft(t, propose.Options{}, webhook(), holds("If", expression), post("Yes", "1"), post("No", "1").after("If:1")).expectAllReached(t)
		})
	}
}

func TestCodeIsFollowedToItsBranches(t *testing.T) {
	for name, source := range map[string]string{
		"required fields": `const body = $input.first().json.body || $json, errors = [];
			for (const field of ['name', 'email', 'plan']) if (!body[field]) errors.push(field);
			if (!['basic', 'pro'].includes(body.plan)) throw new Error('no such plan');
			return [{json: {...body, ok: errors.length === 0}}];`,
		"a score": `const {company, budget, source} = $json.body; let score = 0;
			if (company.size > 200) score += 30; else if (company.size > 20) score += 10;
			if (budget >= 5000) score += 30;
			switch (source) { case 'referral': score += 25; break; case 'ad': score += 5; break; }
			return {json: {ok: score >= 80}};`,
		"JSON in a code block": "let parsed; try { parsed = JSON.parse($json.body.text.match(/```json([\\s\\S]*?)```/)[1]); } catch (e) { return [{json: {ok: false}}]; }" +
			"return [{json: {ok: parsed.urgency === 'high'}}];",
		"a table and a helper": `const routes = {billing: 1, sales: 2}; const clean = text => String(text || '').trim();
			return $input.all().map(item => ({json: {ok: routes[clean(item.json.body.topic)] === 2}}));`,
		"base64": `const claims = JSON.parse(Buffer.from($json.headers.token.split('.')[1], 'base64').toString());
			return [{json: {ok: claims.role === 'admin'}}];`,
	} {
		t.Run(name, func(t *testing.T) {
			draft(t, propose.Options{}, webhook(), code("Code", source), holds("If", "$json.ok"), post("Yes", "1"), post("No", "1").after("If:1")).expectAllReached(t)
		})
	}
}

func TestAnswersAndRowsAreDrafted(t *testing.T) {
	lookup := sheet("Find", `"filtersUI": {"values": [{"lookupColumn": "Email", "lookupValue": "={{ $json.body.email }}"}]}`)
	for name, steps := range map[string][]step{
		"an answer":  {webhook(), get("Get"), check("If", "$json.plan.seats", "number.gt", "40"), post("Yes", "1"), post("No", "1").after("If:1")},
		"an echo":    {webhook(), get("Get"), holds("If", "$json.owner === $('Webhook').item.json.body.owner"), post("Yes", "1")},
		"a lookup":   {webhook(), lookup, check("If", "$json.Plan", "string.equals", `"pro"`), post("Yes", "$json.Name")},
		"a list":     {webhook(), get("Get"), {name: "Split", kind: "splitOut", version: 1, parameters: `{"fieldToSplitOut": "data.orders"}`}, post("Yes", "$json.total.toFixed(2)")},
		"a poll":     {webhook(), get("Get"), check("If", "$json.state", "string.equals", `"rendered"`), post("Yes", "1"), link("If:1", "Get")},
		"pagination": {schedule(), get("Get"), post("Yes", "1"), link("Yes", "Get")},
	} {
		t.Run(name, func(t *testing.T) { draft(t, propose.Options{}, steps...).expectAllReached(t) })
	}
}

func TestAPollerGetsTwoPendingRows(t *testing.T) {
	d := draft(t, propose.Options{}, schedule(), sheet("Read", `"options": {}`), check("If", "$json.Status", "string.empty", `""`), post("Send", "$json.Email"),
		sheet("Mark", `"operation": "update", "columns": {"mappingMode": "defineBelow", "matchingColumns": ["Email"],
			"value": {"Email": "={{ $('Read').item.json.Email }}", "Status": "sent"}}`))
	d.expectAllReached(t)
	if role := d.effect(t, "Mark").Role; role != "guard" {
		t.Errorf("the status write has the role %q", role)
	}
	for _, rows := range d.Paths[0].Rows {
		if len(rows) != 2 || rows[0].Get("Email").Str() == rows[1].Get("Email").Str() {
			t.Errorf("rows %v", rows)
		}
	}
}

func TestEachEventIsSigned(t *testing.T) {
	const hmac = `require('crypto').createHmac('sha256', $env.SIGNING_SECRET).update(JSON.stringify($json.body)).digest('hex')`
	rest := []step{check("If", "$('Webhook').item.json.body.type", "string.equals", `"paid"`), post("Yes", "$('Webhook').item.json.body.id")}
	for name, verify := range map[string][]step{
		"in Code": {code("Verify", `if ($json.headers['x-signature'] !== 'sha256=' + `+hmac+`) throw new Error('forged'); return $input.all();`)},
		"by a Crypto node": {
			{name: "Crypto", kind: "crypto", version: 1, parameters: `{"action": "hmac", "type": "SHA256", "value": "={{ JSON.stringify($json.body) }}", "secret": "={{ $env.SIGNING_SECRET }}"}`},
			check("Verify", "$json.headers['x-signature']", "string.equals", `"={{ $json.data }}"`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			draft(t, propose.Options{}, append(append([]step{webhook()}, verify...), rest...)...).expectAllReached(t)
		})
	}
}

// Any tree of conditions on separate fields has an event for each leaf, and the draft is the same each time.
func TestEveryLeafOfARandomTreeIsReached(t *testing.T) {
	conditions := [][2]string{{"string.equals", `"a"`}, {"string.contains", `"@b.org"`}, {"number.gte", "70"}, {"number.lt", "1"}, {"array.lengthGt", "2"}, {"string.empty", `""`}, {"boolean.false", `""`}}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		steps, open := []step{webhook()}, []string{"Webhook"}
		for i := range 5 {
			at, name, c := random.IntN(len(open)), fmt.Sprint("If ", i), conditions[random.IntN(len(conditions))]
			steps = append(steps, check(name, fmt.Sprintf("$json.body.field%d", i), c[0], c[1]).after(open[at]))
			open = append(open, name+":1")
			open[at] = name
		}
		for i, from := range open {
			steps = append(steps, post(fmt.Sprint("Leaf ", i), "$json.body.id").after(from))
		}
		d := draft(t, propose.Options{}, steps...)
		d.expectAllReached(t)
		first, _ := json.Marshal(d.Contract)
		second, _ := json.Marshal(draft(t, propose.Options{}, steps...).Contract)
		if len(d.Paths) != len(open) || string(first) != string(second) {
			t.Errorf("seed %d: %d paths for %d leaves, or two drafts differ", seed, len(d.Paths), len(open))
		}
	}
}

func FuzzScriptsNeverPanic(f *testing.F) {
	f.Add("const a = {...$json}; a.a = a; a.b = {...a.a}; return [a.b.a.c];", "$json.x[3].split('')[9] > $json.y")
	f.Add("function f(x) { return f(x) + `${x}\\` } try { f($json.body) } finally { for (const k in $json) return k }", "[...$json.body].find(x => x.a === 1).b")
	f.Fuzz(func(t *testing.T, source, expression string) {
		if d := draft(t, propose.Options{}, webhook(), code("Code", source), holds("If", expression), post("Yes", "1")); len(d.Paths) == 0 {
			t.Error("the trigger has no path")
		}
	})
}
