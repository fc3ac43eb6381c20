variable "project" {
  type = string
}

variable "region" {
  type = string
}

variable "name" {
  description = "Names the topic, the subscription, the dataset and the job. Use one for each contract."
  type        = string
  default     = "payments"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{2,19}$", var.name))
    error_message = "Use 3 to 20 lower-case letters, digits and hyphens."
  }
}

variable "existing_topic" {
  description = "projects/PROJECT/topics/NAME. Without it, a topic is made."
  type        = string
  default     = null

  validation {
    condition     = var.existing_topic == null || can(regex("^projects/[^/]+/topics/[^/]+$", var.existing_topic))
    error_message = "Write projects/PROJECT/topics/NAME."
  }
}

variable "subnetwork" {
  description = "For the job's machines: regions/REGION/subnetworks/NAME, or the full URL of one in a Shared VPC."
  type        = string
  default     = null

  validation {
    condition     = var.subnetwork == null || can(regex("^(https://.+/)?regions/[^/]+/subnetworks/[^/]+$", var.subnetwork))
    error_message = "Write regions/REGION/subnetworks/NAME, or the subnetwork's full URL."
  }
}

variable "private_ips" {
  description = "Gives the job's machines no public addresses. Their subnetwork then needs Private Google Access."
  type        = bool
  default     = false
}

variable "kms_key" {
  description = "The full name of a Cloud KMS key in the same region, for all that is made here and for the job."
  type        = string
  default     = null
}

variable "secret" {
  description = "projects/PROJECT/secrets/NAME, which holds the contract's secret. The job and those who read payloads may read it."
  type        = string
  default     = null

  validation {
    condition     = var.secret == null || can(regex("^projects/[^/]+/secrets/[^/]+$", var.secret))
    error_message = "Write projects/PROJECT/secrets/NAME, without a version."
  }
}

variable "machine_type" {
  description = "Of the job's workers. Without it, Dataflow chooses."
  type        = string
  default     = null
}

variable "labels" {
  description = "For the job, and for all that is made here and takes labels."
  type        = map(string)
  default     = {}
}

variable "settle_schedule" {
  description = "When to run `eventgate settle`, as cron writes it in UTC, such as \"5 * * * *\". Without it, never."
  type        = string
  default     = null
}

variable "image" {
  description = "The eventgate image, for settle_schedule."
  type        = string
  default     = null
}

variable "max_settle_delay_seconds" {
  description = "An alert is raised when no settling has succeeded for this long. At most 88200."
  type        = number
  default     = 10800
}

variable "health_schedule" {
  description = "When to run `eventgate health`, which runs only if there is a settle_schedule."
  type        = string
  default     = "*/15 * * * *"
}

variable "max_health_delay_seconds" {
  description = "An alert is raised when no check of health has passed for this long. At most 88200."
  type        = number
  default     = 7200
}

variable "consumers" {
  description = "Members who read accepted events and totals, such as group:analysts@example.com."
  type        = set(string)
  default     = []
}

variable "contract_views" {
  description = "The contract's own views that consumers and the RUN team may read too: latest, and those of its cases."
  type        = list(string)
  default     = []

  validation {
    condition = alltrue([
      for name in var.contract_views :
      can(regex("^[A-Za-z][A-Za-z0-9_]*$", name)) && !contains(["rejections", "resolutions"], name)
    ])
    error_message = "Name views, such as latest or events_order_paid. For payloads there is evidence_readers."
  }
}

variable "run_team" {
  description = "Members who read the views and the counts, but no payloads."
  type        = set(string)
  default     = []
}

variable "evidence_readers" {
  description = "Members who may also read payloads."
  type        = set(string)
  default     = []
}

variable "resolvers" {
  description = "Members who may replay, discard, erase, recover and migrate. This includes reading payloads."
  type        = set(string)
  default     = []
}

variable "notification_channels" {
  description = "Ids of the Cloud Monitoring channels that alerts go to."
  type        = list(string)
  default     = []
}

variable "max_backlog_seconds" {
  type    = number
  default = 600
}

variable "max_silence_seconds" {
  description = "How long the producer may normally be quiet. At most 84600."
  type        = number
  default     = 3600
}

variable "max_rejected_share" {
  type    = number
  default = 0.02
}
