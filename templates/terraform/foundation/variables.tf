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

variable "consumers" {
  description = "Members who read accepted events and totals, such as group:analysts@example.com."
  type        = set(string)
  default     = []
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
