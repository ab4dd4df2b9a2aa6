"""What the nodes of a mesh share. `joined.Joined` puts it together, and only a node in a site imports it.

- Floors: `holdings` publishes this node's as `entries`, and `topology` reads everyone's. `handover` moves a
  floor, `copies` keeps its model elsewhere, and `relay` passes on requests about it.
- Scans: `locating` asks the candidate nodes. Labelled scans go from an `outbox` to their owner's `inbox`, and
  others through `unlabelled`.
- Devices: `enrolments` shares their tokens, and `roaming` their states.
"""
