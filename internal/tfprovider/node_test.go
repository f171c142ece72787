package tfprovider

import (
	"context"
	"errors"
	"testing"

	"github.com/joiner/joiner/bootstrap"
)

func TestPlansOfANode(t *testing.T) {
	config := args{"zone": "a", "provider_id": "x://1", "node_ip": "eth0"}
	hash := newTerraform(t, joinType, offline()).apply(config).text("join_info_hash")
	config["ssh"] = args{"host": "10.0.0.7"}
	for _, tc := range []struct {
		status           bootstrap.Outcome
		provider, change args
		want             string
	}{
		{bootstrap.InSync, nil, nil, "nothing"},
		{bootstrap.Unreachable, nil, nil, "nothing"},
		{bootstrap.InSync, args{"endpoint": unknown{}}, nil, "nothing"},
		{bootstrap.Drifted, nil, nil, "update"},
		{bootstrap.NotJoined, nil, nil, "update"},
		{bootstrap.InSync, nil, args{"ssh": args{"host": "10.0.0.7", "port": 2222}}, "update"},
		{bootstrap.InSync, nil, args{"upgrade_on": "1.35"}, "update"},
		{bootstrap.InSync, args{"kubernetes_version": "1.35"}, nil, "new hash"},
		{bootstrap.InSync, nil, args{"node_ip": []string{"eth0"}}, "nothing"},
		{bootstrap.InSync, nil, args{"node_ip": []string{"eth1"}}, "new hash"},
		{bootstrap.InSync, nil, args{"zone": unknown{}}, "new hash"},
		{bootstrap.InSync, nil, args{"node_name": "metal"}, "new hash"},
		{bootstrap.InSync, nil, args{"node_name": "other"}, "replace"},
		{bootstrap.InSync, nil, args{"provider_id": "x://2"}, "replace"},
		{bootstrap.InSync, nil, args{"ssh": nobody()}, "replace"},
	} {
		tf := newTerraform(t, nodeType, offline().with(tc.provider))
		tf.state = build(tf.schema(), config.with(args{"id": "metal", "join_info_hash": hash, "status": tc.status, "drift": []string{}})).value()
		got := "update"
		switch planned := tf.planned(config.with(tc.change)); {
		case len(tf.mustPlan(config.with(tc.change)).RequiresReplace) > 0:
			got = "replace"
		case planned.Equal(tf.state):
			got = "nothing"
		case !open(planned).known("join_info_hash"):
			got = "new hash"
		}
		if got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestImportID(t *testing.T) {
	const want = `{"host":"fd00::7","user":"ops","port":2222,"private_key_path":"~/k","jump":"a,b","host_key":"SHA256:a+b="}`
	if got := asJSON(must(parseImportID("ops@[fd00::7]:2222?private_key_path=~/k&jump=a,b&host_key=SHA256:a+b="))); got != want {
		t.Errorf("got %s", got)
	}
	for _, id := range []string{"", "gpu[1:2]", "a?password=b"} {
		if _, err := parseImportID(id); err == nil {
			t.Errorf("%q was accepted", id)
		}
	}
}

func TestARollStopsAtTheFirstFailure(t *testing.T) {
	p := new(joiner)
	stopped := func(events ...bootstrap.Event) bool {
		ctx, stop := context.WithCancelCause(t.Context())
		defer stop(nil)
		watch := p.followRoll(stop)
		for _, e := range events {
			watch(e)
		}
		return ctx.Err() != nil
	}
	drain, failure := bootstrap.Event{Step: "drain"}, bootstrap.Event{Done: &bootstrap.Result{Err: errors.New("failed")}}
	if stopped(failure) || stopped(drain) || stopped(drain, failure) || stopped(bootstrap.Event{Step: "install"}) {
		t.Error("a host was stopped that no failed drain came before, or that needs no drain")
	}
	if !stopped(drain) {
		t.Error("a drain began after another had failed")
	}
}

func TestARefreshSharesDialersOnlyAmongLikeLogins(t *testing.T) {
	p := &joiner{providerArgs: providerArgs{SSH: login{PrivateKey: "shared"}}}
	first := p.refreshDialer(login{Host: "a"})
	if p.refreshDialer(login{Host: "b"}) != first {
		t.Error("two hosts with one key have a Dialer each")
	}
	for _, l := range []login{{PrivateKey: "own"}, {Passphrase: "own"}, {ConfigFile: "own"}} {
		if p.refreshDialer(l) == first {
			t.Errorf("%+v has the Dialer of another login", l)
		}
	}
}
