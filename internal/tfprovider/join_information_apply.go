package tfprovider

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/render"
)

const defaultTokenTTL = time.Hour

func (a joinArgs) description() string { return "joiner_node_join_information " + a.ID }

func (a joinArgs) claim(m memory) cluster.Claim {
	return cluster.Claim{Node: a.NodeName, Holder: a.ID, Hashes: m.Hashes}
}

func userdata(c *cluster.Cluster, plan object, token string) (*render.Userdata, error) {
	node, err := plan.settings()
	if err != nil {
		return nil, err
	}
	args := decode[joinArgs](plan.value())
	inventory, err := args.inventory()
	if err != nil {
		return nil, err
	}
	return render.Render(c.Spec(node), render.Options{Token: token, Hardware: inventory}, args.output())
}

// issue puts new userdata in plan, with a new token unless the provider has one,
// and returns what to remember of it. If it fails, no token is left behind.
func issue(ctx context.Context, c *cluster.Cluster, plan object, m memory, diags *diag.Diagnostics) (memory, error) {
	args, token := decode[joinArgs](plan.value()), c.Token
	m.Home, m.Token = homeIn(c), ""
	if token == "" {
		token = must(cluster.NewToken())
		m.Token = token
	}
	u, err := userdata(c, plan, token)
	if err != nil {
		return m, err
	}
	plan.set("token_expires", nil)
	if m.Token != "" {
		err = c.Operator.CreateToken(ctx, token, args.description(), setExpiry(c, plan, args))
	}
	if err == nil {
		err = c.Diagnose(ctx, token)
	}
	if err != nil {
		return m, problem.Join(err, revoke(ctx, c, m.Token))
	}
	plan.set("rendered", string(u.Data))
	plan.set("join_info_hash", u.Hash)
	plan.set("guestinfo", nil)
	if args.Target == "vsphere" {
		plan.set("guestinfo", u.Metadata)
	}
	for _, note := range u.Notes {
		if !strings.Contains(note, "guestinfo") { // the attribute sees to that
			diags.AddWarning("Note on the userdata", inTerraformWords(note))
		}
	}
	if !slices.Contains(m.Hashes, u.Hash) {
		m.Hashes = append(m.Hashes, u.Hash)
	}
	return m, nil
}

// setExpiry returns when a token that is stored now ends, and puts that in plan.
func setExpiry(c *cluster.Cluster, plan object, args joinArgs) time.Time {
	expiry := c.Operator.Now().Add(args.TokenTTL.or(defaultTokenTTL))
	plan.set("token_expires", expiry.UTC().Format(time.RFC3339))
	return expiry
}

// revoke deletes a minted token, if there is one, even after an interrupt.
func revoke(ctx context.Context, c *cluster.Cluster, token string) error {
	if token == "" {
		return nil
	}
	if c.Operator == nil {
		return errNoOperator("revoking the token")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return c.Operator.DeleteToken(ctx, token)
}

func (r joinInformation) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	const summary = "Cannot make the userdata"
	c, err := r.connect(ctx, home{})
	if failed(&resp.Diagnostics, summary, err) {
		return
	}
	plan := open(req.Plan.Raw)
	plan.set("id", strings.ToLower(rand.Text()))
	m, err := issue(ctx, c, plan, memory{}, &resp.Diagnostics)
	if args := decode[joinArgs](plan.value()); err == nil && args.NodeName != "" && c.Operator != nil {
		if err = c.Operator.Stake(ctx, args.claim(m)); err != nil {
			err = problem.Join(err, revoke(ctx, c, m.Token))
		}
	}
	if !failed(&resp.Diagnostics, summary, err) {
		resp.State.Raw = plan.value()
		m.store(ctx, resp.Private, &resp.Diagnostics)
	}
}

func (r joinInformation) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	plan, state := open(req.Plan.Raw), open(req.State.Raw)
	m := recall(ctx, req.Private, &resp.Diagnostics)
	var err error
	if sameUserdata(plan, state) {
		plan.keep(state, userdataResults...)
		if m.Token != "" && !plan.same(state, "renew_on") {
			err = r.renew(ctx, plan, m)
		}
	} else {
		m, err = r.reissue(ctx, plan, m, &resp.Diagnostics)
	}
	if !failed(&resp.Diagnostics, "Cannot update the userdata", err) {
		resp.State.Raw = plan.value()
		m.store(ctx, resp.Private, &resp.Diagnostics)
	}
}

func (r joinInformation) renew(ctx context.Context, plan object, m memory) error {
	c, err := r.connect(ctx, m.Home)
	if err != nil {
		return err
	}
	if c.Operator == nil {
		return errNoOperator("renewing the token")
	}
	args := decode[joinArgs](plan.value())
	return c.Operator.RenewToken(ctx, m.Token, args.description(), setExpiry(c, plan, args))
}

// reissue takes a new token, so that copies of the old userdata are not revived.
func (r joinInformation) reissue(ctx context.Context, plan object, old memory, diags *diag.Diagnostics) (memory, error) {
	c, err := r.connect(ctx, old.Home)
	if err != nil {
		return old, err
	}
	m, err := issue(ctx, c, plan, old, diags)
	if err != nil {
		return old, err
	}
	if err := revoke(ctx, c, old.Token); err != nil {
		warn(diags, "The previous token is left to expire", err)
	}
	return m, nil
}

func (r joinInformation) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	args, m := decode[joinArgs](req.State.Raw), recall(ctx, req.Private, &resp.Diagnostics)
	if m.Token == "" && args.NodeName == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, args.Timeouts.Delete.or(defaultTimeout))
	defer cancel()
	c, err := r.connect(ctx, m.Home)
	switch {
	case err == nil && c.Operator != nil:
	case err == nil && m.Token == "":
		warn(&resp.Diagnostics, "The Node "+args.NodeName+" stays", errNoOperator("deleting a Node"))
		return
	case r.DestroyWithoutCluster:
		resp.Diagnostics.AddWarning("The cluster was left as it is", "The token ends by itself, and no Node was deleted.")
		return
	default:
		if err == nil {
			err = errNoOperator("revoking the token")
		}
		failed(&resp.Diagnostics, "Cannot revoke the token", problem.Join(err, errIfGone("cluster")))
		return
	}
	if failed(&resp.Diagnostics, "Cannot revoke the token", revoke(ctx, c, m.Token)) || args.NodeName == "" {
		return
	}
	err = c.Operator.Retire(ctx, args.claim(m), r.drain(), func(detail string) {
		tflog.Info(ctx, "drain", map[string]any{"node": args.NodeName, "detail": detail})
	})
	if errors.Is(err, cluster.ErrNotOurs) {
		warn(&resp.Diagnostics, "The Node "+args.NodeName+" stays", err)
	} else {
		failed(&resp.Diagnostics, "Cannot remove the Node "+args.NodeName, err)
	}
}
