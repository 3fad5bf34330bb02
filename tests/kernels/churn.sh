# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The work that "stress" repeats while packets flow, one process for each
# function. Every command must succeed. None may unblock a stable key, or block
# an allowed one.

# A load that a "change" overtakes is refused, and does nothing.
ctl() {
	local errors

	{ errors=$(cuckooctl "$@" --quiet 2>&1 >&3) && return; } 3>&1
	[[ $errors ]] && ! grep -v 'redefined meanwhile' <<<"$errors" >&2
}

# start_noise DEVICE: packets whose fate is not judged, until stop_noise.
start_noise() {
	traffic "$1" "$RANDOM" <noise.sources >/dev/null &
	noise=$!
}

# The signal may come before the sender has a handler for it.
stop_noise() {
	kill "$noise"
	wait "$noise" || (($? == 128 + 15))
}

churn_reload() {
	ctl load block stable.list "extra$((RANDOM % 3)).list" --force
}

# Grows, widens and shrinks the tables under the stable keys.
churn_entries() {
	local list=extra$((RANDOM % 3)).list

	ctl load block --append "$list" --comment "list $((RANDOM % 5))"
	ctl load block --append extra0.list --timeout 1 --action mark=1
	xargs cuckooctl del --quiet block <"$list"
}

# At every moment one prefix or the other covers the stable keys.
churn_prefixes() {
	local i

	for ((i = 0; i < 100; i++)); do
		echo add nets 172.16.5.0/24 2001:db8:5::/48
		echo del nets 172.16.0.0/16 2001:db8:4::/46
		echo add nets 172.16.0.0/16 2001:db8:4::/46
		echo del nets 172.16.5.0/24 2001:db8:5::/48
	done | ctl batch
}

# Fills the filter to where inserts evict, and the flow table until it grows.
churn_filter_and_flows() {
	xargs cuckooctl add --quiet approx <extra1.list
	xargs cuckooctl del --quiet approx <extra1.list
	ctl load flows --append extra.flows
	xargs cuckooctl del --quiet flows <extra.flows
}

# Other sets come and go in the chain, around the one that holds the stable keys.
churn_feeds() {
	local feed=feed$((RANDOM % 3))

	ctl batch <<-EOF
		load $feed extra$((RANDOM % 2)).list --force
		add $feed 10.6.$((RANDOM % 6)).0/24 2001:db8:f6::/$((112 + RANDOM % 8))
		load feed3 feed.list extra0.list
		detach $feed
		attach $feed --first
		flush feed$((RANDOM % 3))
		load feed3 feed.list --force
	EOF
}

# Each change makes new steps, which take over the counting from the old.
churn_tallies() {
	local i

	for ((i = 0; i < 20; i++)); do
		echo "detach tally$((i % 2 * 2))"
		echo "attach tally$((i % 2 * 2)) $TALLY_CHAIN --first"
		echo "attach tally$((1 + RANDOM % 2 * 2)) $TALLY_CHAIN --first"
	done | ctl batch
	ctl load tally0 "extra$((RANDOM % 2)).list" --force
}

# A key counts from the moment that "add" returns, whatever sums up the chain.
churn_new_keys() {
	local feed=feed$((4 + RANDOM % 2)) n=$((RANDOM % 250 + 1))
	local keys=("10.13.$n.1" "2001:db8:e$n::1" "10.14.$n.1")

	ctl flush "$feed"
	ctl add "$feed" "${keys[@]:0:2}" "10.14.$n.0/24"
	printf "$BY_NEW_KEY %s\n" "${keys[@]}" | traffic tx "$n" 10 >>sent.new
	ctl check "$feed"
}

churn_definitions() {
	ctl batch <<-EOF
		change block --action reject --limit 1000000
		change nets --counters
		change seen --timeout $((1 + RANDOM % 3))s --limit 600
		change trap --timeout $((1 + RANDOM % 3))h
		zero block
		change block --action drop
	EOF
}

# Writes to the sets that packets write, and makes the trap rebuild its shards.
churn_written_sets() {
	local written=(bans meter)

	ctl load trap --append extra1.list
	xargs cuckooctl del --quiet trap <extra1.list
	ctl batch >/dev/null <<-EOF
		check trap
		check seen
		check bans
		list seen
		list meter
		load seen extra0.list --force
		del seen 10.5.0.1 10.6.0.1
		flush ${written[RANDOM % 2]}
		save /dev/null
	EOF
}

churn_monitor() {
	timeout 2 cuckooctl monitor >/dev/null 2>&1 || (($? == 124))
}

churn_readers() {
	cuckooctl list block >listing
	cut -d' ' -f1 listing | grep -Fxf stable.list | sort | cmp - stable.list
	ctl check block
	ctl check approx
	ctl check flows
	cuckooctl show block --json >/dev/null
}

# Changes the array of attachments that the guarded packets run through.
churn_sets() {
	ctl batch <<-EOF
		create scratch --action mark=2 --counters
		attach scratch --first
		attach scratch --hook ingress --dev rx --first
		load scratch stable.list
		attach block --malformed pass
		attach block --priority -320 --state new
		flush scratch
		attach block
		detach scratch
		destroy scratch
	EOF
}

churn_iptables() {
	local iptables=(iptables-nft iptables-legacy)
	local command=("${iptables[RANDOM % 2]}" -t raw)
	local rule=(PREROUTING -m cuckoo --match-cuckoo ruled src)

	ctl create ruled
	"${command[@]}" -A "${rule[@]}"
	"${command[@]}" -A PREROUTING -m cuckoo --match-cuckoo ruled src \
		-j CUCKOO --add-set seen src
	ctl load ruled extra0.list
	"${command[@]}" -F
	# nf_tables lets go of a deleted rule in the background.
	until ctl destroy ruled 2>refusal; do
		grep -q iptables refusal
	done
}

# Attachments wait for the names "roam" and "roam-new".
churn_devices() {
	ip link add name roam-tx up type veth peer name roam address "$RECEIVER"
	ip link set roam up
	start_noise roam-tx
	ip -batch - <<-EOF
		link set roam down
		link set roam name roam-new up
		link set roam-new master roam-bridge
		link set roam-new netns elsewhere
	EOF
	ip -n elsewhere link set roam-new up
	ip -n elsewhere link set roam-new netns 1 name roam up
	stop_noise
	ip link del roam-tx
}

# The namespace dies with its sets attached and entries about to expire.
churn_namespaces() {
	unshare --net bash -ec '
		ip link add name a up type veth peer name b address '"$RECEIVER"'
		ip link set dev b up
		cuckooctl restore --quiet namespace.state
		cuckooctl load --quiet inner extra0.list --timeout 1
		traffic a 1 200 <noise.sources >/dev/null'
}
