// A mail's status in a table.

import { badge, h, named } from "../dom.js";
import { capital, when } from "../words.js";

export const STATUSES = {
  queued: ["Waiting", "plain"],
  sending: ["Sending", "plain"],
  sent: ["Sent", "good"],
  failed: ["Failed", "bad"],
  unknown: ["Perhaps sent", "warn"],
  cancelled: ["Cancelled", "plain"],
};

export const mailColumns = {
  Mail: ({ kind, subject }) => [capital(kind), subject && h("div.hint", named(subject))],
  Status: ({ status, error }) => [badge(...STATUSES[status]), error && h("div.hint.why", named(error))],
  When: (mail) => when(mail.sent_at ?? mail.created_at),
};
