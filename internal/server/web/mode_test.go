package web_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"retryproof/internal/assist/mock"
	"retryproof/internal/contract"
)

func TestEveryModeIsOfferedAndNamed(t *testing.T) {
	settings := mock.Start(t, mock.Says(`{"effects": [], "keys": [], "fixtures": [], "scenarios": []}`)).Settings()
	worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer worker.Close()
	settings["RETRYPROOF_WORKER_URL"] = worker.URL
	b := openTab(t, startServer(t, settings))
	choose := func(mode, button string) {
		t.Helper()
		if offered := b.count("[name=mode] option"); offered != 3 {
			t.Errorf("%d modes are offered", offered)
		}
		b.fill("[name=mode]", mode)
		b.follow(button)
	}
	b.upload(shop("Charge"))
	choose(contract.Live, draftButton)
	b.expect("[data-source]", "gpt-5.6-sol")
	b.expect(".bar", "Not approved")

	b.click("details:has([name=mode]) summary")
	choose(contract.Cached, "form:has([name=mode]) button")
	b.expect("main", "No model was asked now")

	b.follow(approveButton)
	choose(contract.Live, repairButton)
	b.expect("[data-source]", "Rules")
	b.expect("main", "because the worker is down")
}
