tool: kube-downscaler
rules:
  - name: downtime
    does: Scales down, and notes the count before, in the hours that git gives the workload.
    source: https://github.com/caas-team/py-kube-downscaler/blob/HEAD/kube_downscaler/scaler.py
    kinds: [Deployment.apps, StatefulSet.apps, Rollout.argoproj.io]
    marks: [downscaler/original-replicas]
    paths: [spec.replicas]
    change: set
    by: controller
    when: &scheduled >-
      manager != null && 'downscaler/original-replicas' in metadata.annotations && cel.bind(own, declared.metadata,
      cel.bind(wider, other == null ? {} : other.metadata.?annotations.orValue({}),
      cel.bind(notes, own.?annotations.orValue({}),
        [notes, wider].exists(side, side.exists(it, it.matches('^downscaler/(uptime|downtime|downscale-period)$')))
        && [notes, wider].all(side, side[?'downscaler/exclude'].orValue('') != 'true')
        && cel.bind(down, notes[?'downscaler/downscale-period'].or(wider[?'downscaler/downscale-period']).orValue('never'),
        cel.bind(up, notes[?'downscaler/upscale-period'].or(wider[?'downscaler/upscale-period']).orValue('never'),
        [now, now - 300.0].exists(at, down != 'never' || up != 'never'
          ? last_in(at, down) > 0.0 && last_in(at, down) >= last_in(at, up)
          : !during(at, notes[?'downscaler/uptime'].or(wider[?'downscaler/uptime']).orValue('always'))
          || during(at, notes[?'downscaler/downtime'].or(wider[?'downscaler/downtime']).orValue('never')))))
        && (path[0] == 'metadata' || live == int(
          notes[?'downscaler/downtime-replicas'].or(wider[?'downscaler/downtime-replicas']).orValue('0'))))))
  - name: namespace-downtime
    does: The same, by the Namespace's schedule.
    source: https://github.com/argoproj/argo-cd/issues/4038
    kinds: [Deployment.apps, StatefulSet.apps, Rollout.argoproj.io]
    marks: [downscaler/original-replicas]
    paths: [spec.replicas]
    change: set
    by: controller
    beside: [Namespace]
    when: *scheduled
behaviour: [downscaler/*time, downscaler/*-period, downscaler/downtime-replicas, downscaler/exclude*]
