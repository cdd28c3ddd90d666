# A minimal object of every built-in kind that can be created, and some that draw out more defaults.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: &m {name: sample}, binaryData: {blob: "AAEC"}}
  - {apiVersion: v1, kind: Event, metadata: *m, involvedObject: {namespace: default}}
  - apiVersion: v1
    kind: LimitRange
    metadata: *m
    spec: {limits: [{type: Container, max: {cpu: 8}, min: {memory: 1Ki}}]}
  - {apiVersion: v1, kind: Namespace, metadata: *m}
  - {apiVersion: v1, kind: Node, metadata: *m}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: *m
    spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /srv}}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: sample, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
    provisioner: example.com/none
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: *m
    spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: clone}
    spec: {<<: *claim, dataSource: {kind: PersistentVolumeClaim, name: sample}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: *m, imagePullSecrets: [{name: pull}]}
  - apiVersion: v1
    kind: Pod
    metadata: *m
    spec: &pod {containers: [{name: main, image: registry.example/sample}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: elaborate}
    spec:
      serviceAccount: sample
      initContainers: [{name: side, image: "registry.example/side@sha256:595cc6f2bb3af6e03347b90deb6123c6aa2c81dea05ce08128de8a174b6ac67b", restartPolicy: Always}]
      containers:
        - name: main
          image: registry.example:5000/sample
          resources: {limits: {cpu: 0.0001, memory: 1e9}}
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          livenessProbe: {grpc: {port: 9}}
          readinessProbe: {httpGet: {port: 9}}
          lifecycle: {preStop: {httpGet: {port: 9}}}
      volumes:
        - {name: bare}
        - {name: host, hostPath: {path: /srv}}
        - {name: memory, emptyDir: {medium: Memory, sizeLimit: 1024Mi}}
        - {name: about, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: both, projected: {sources: [{serviceAccountToken: {path: token}}, {secret: {name: sample}}]}}
        - {name: brief, ephemeral: {volumeClaimTemplate: {spec: *claim}}}
        - {name: disk, azureDisk: {diskName: disk, diskURI: "https://example.com/disk"}}
  - {apiVersion: v1, kind: PodTemplate, metadata: *m, template: &template {metadata: {labels: &labels {app: sample}}, spec: *pod}}
  - {apiVersion: v1, kind: ReplicationController, metadata: *m, spec: {template: *template}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: *m, spec: {hard: {count/widgets.example.com: 1000}}}
  - {apiVersion: v1, kind: Secret, metadata: *m, data: {phrase: "c2Ft\ncGxl"}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: token, annotations: {kubernetes.io/service-account.name: sample}}
    type: kubernetes.io/service-account-token
  - {apiVersion: v1, kind: Service, metadata: *m, spec: {ports: [{port: 80}], sessionAffinity: ClientIP}}
  - {apiVersion: v1, kind: Endpoints, metadata: *m, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
  - {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None}}
  - {apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: example.com}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: *m
    webhooks: &webhooks
      - name: sample.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {name: sample, namespace: default}}
        rules: &rules [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nothings]}]
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: *m, webhooks: *webhooks}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: *m
    spec: {matchConstraints: {resourceRules: *rules}, validations: [{expression: "true"}]}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: *m
    spec: {policyName: sample, validationActions: [Deny], matchResources: {}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: samples.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {kind: Sample, plural: samples}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns: [{name: Age, type: date, jsonPath: .metadata.creationTimestamp, priority: 0}]
          schema:
            openAPIV3Schema:
              type: object
              description: ""
              required: []
              properties:
                list: {type: array, items: {type: string, nullable: false, description: ""}, default: []}
                count: {type: number, minimum: 0.0, maximum: 1.5, default: 0}
                any: {x-kubernetes-preserve-unknown-fields: true, properties: {}}
  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.local.example.com}
    spec: {group: local.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1}
  - {apiVersion: apps/v1, kind: ControllerRevision, metadata: *m, revision: 1, data: {any: thing}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: *m, spec: &workload {selector: {matchLabels: *labels}, template: *template}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: *m, spec: *workload}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: *m, spec: *workload}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: *m, spec: *workload}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: *m
    spec: &scaler {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}, maxReplicas: 2}
  - {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: older}, spec: *scaler}
  - {apiVersion: batch/v1, kind: Job, metadata: *m, spec: &job {template: {spec: {<<: *pod, restartPolicy: Never}}}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: indexed}
    spec:
      <<: *job
      completionMode: Indexed
      completions: 2
      backoffLimitPerIndex: 1
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  - {apiVersion: batch/v1, kind: CronJob, metadata: *m, spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: *job}}}
  - apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    metadata: *m
    spec: {signerName: example.com/none, usages: [client auth], request: REQUEST}
  - {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: *m}
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: *m, addressType: IPv4, endpoints: [], ports: [{port: 80}]}
  - apiVersion: events.k8s.io/v1
    kind: Event
    metadata: {name: newer}
    eventTime: "2026-01-01T01:00:00.000000+01:00"
    reportingController: example.com/none
    reportingInstance: none
    action: None
    reason: None
    type: Normal
    regarding: {namespace: default}
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    metadata: *m
    spec: {priorityLevelConfiguration: {name: sample}}
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    metadata: *m
    spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
  - apiVersion: networking.k8s.io/v1
    kind: IngressClass
    metadata: {name: sample, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
    spec: {controller: example.com/none, parameters: {kind: Sample, name: sample}}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: *m, spec: {defaultBackend: {service: {name: sample, port: {number: 80}}}}}
  - {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 127.78.0.9}, spec: {parentRef: {resource: samples, name: sample}}}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: *m, spec: {egress: [{ports: [{port: 53}]}]}}
  - {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: *m, spec: {cidrs: [127.78.0.0/24]}}
  - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: *m, handler: sample}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: *m, spec: {maxUnavailable: 0, selector: {}}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: *m}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: gathered}
    aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: *m, roleRef: &role {kind: ClusterRole, name: sample}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: *m}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: *m
    roleRef: *role
    subjects: [{kind: User, name: sample}, {kind: ServiceAccount, name: sample, apiGroup: ""}]
  - {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: *m, spec: {}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: *m
    spec: &devices {devices: {requests: [{name: one, exactly: {deviceClassName: sample}}]}}
  - {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: *m, spec: {spec: *devices}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: *m
    spec: {driver: none.example.com, allNodes: true, pool: {name: sample, resourceSliceCount: 1}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: *m, value: 0}
  - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: *m, spec: {}}
  - {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: *m, spec: {drivers: []}}
  - {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: *m, storageClassName: sample}
  - apiVersion: storage.k8s.io/v1
    kind: VolumeAttachment
    metadata: *m
    spec: {attacher: none.example.com, nodeName: sample, source: {persistentVolumeName: elsewhere}}
  - {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: *m, driverName: none.example.com, parameters: {a: b}}
