// Claude on a cloud: Amazon Bedrock, Google Vertex or Microsoft Foundry.

export const CLOUD_APIS = ['bedrock', 'vertex', 'foundry'] as const;
export type CloudApi = (typeof CLOUD_APIS)[number];

/** These names go into a host name or a path. A project's may have a domain in front. */
export const LABEL = /^[a-z\d][a-z\d-]*$/i;
export const PROJECT = /^[a-z\d][a-z\d.:-]*$/i;

export function isCloudApi(api: unknown): api is CloudApi {
  return CLOUD_APIS.includes(api as CloudApi);
}

/** How a cloud departs from Anthropic's own API. The values are under `clouds` in policies/models.json. */
export interface CloudFeatures {
  /** The betas that it takes, without their dates. It rejects a request with any other. Absent if it takes all. */
  betas?: string[];
  /** Betas, without their dates, that it has under another name. With null, it lacks that beta. */
  replacedBetas: Record<string, string | null>;
  /** Hosted tools, by how their type begins, with the only version that it has. With null, it lacks that tool. */
  replacedTools: Record<string, string | null>;
  /** Fields of the body that it lacks, and that a request can do without. */
  droppedFields: string[];
  /** Fields that it lacks, and without which a request would mean something else. */
  refusedFields: string[];
  /** Whether it fetches an attachment by its URL or its file id. */
  fetchesAttachments: boolean;
  maxRequestBytes: number;
  maxImageBytes: number;
  /** The price of every token, in percent, where requests are kept within a region or a geography. */
  regionalPercent: number;
  /** Models that take neither the newer API version nor `eager_input_streaming` there. */
  olderModels: string[];
}

export interface Cloud {
  features: CloudFeatures;
  /** Empty on Foundry, where the resource decides. */
  region: string;
  /** Where requests may be served: `global`, or a part of the world, which costs more. */
  geography: string;
  /** The Google Cloud project. */
  project?: string;
  /** The AWS profile. */
  profile?: string;
  /** AWS credentials from the environment. */
  accessKey?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  /** Says which setting is missing, and how to give it. No request can be sent until then. */
  missingSetting?: string;
}
