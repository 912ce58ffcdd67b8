// Each cloud's simulator, with what a user of that cloud has in the settings and the environment.
import { AWS_KEY, startBedrock } from './bedrock.ts';
import { FOUNDRY_KEY, startFoundry } from './foundry.ts';
import { PROJECT, startVertex, writeGoogleCredentials } from './vertex.ts';

/** `folder` is for files of credentials. */
export const CLOUDS = {
  bedrock: {
    start: startBedrock,
    path: '',
    variables: (_url: string, _folder: string) => ({
      AWS_ACCESS_KEY_ID: AWS_KEY.id,
      AWS_SECRET_ACCESS_KEY: AWS_KEY.secret,
      AWS_SESSION_TOKEN: AWS_KEY.sessionToken,
      AWS_EC2_METADATA_DISABLED: 'true',
    }),
  },
  vertex: {
    start: startVertex,
    path: '/v1',
    variables: (url: string, folder: string) => ({
      GOOGLE_APPLICATION_CREDENTIALS: writeGoogleCredentials(folder, url),
      ANTHROPIC_VERTEX_PROJECT_ID: PROJECT,
      METADATA_SERVER_DETECTION: 'none',
    }),
  },
  foundry: {
    start: startFoundry,
    path: '/anthropic',
    variables: (_url: string, _folder: string) => ({ ANTHROPIC_FOUNDRY_API_KEY: FOUNDRY_KEY }),
  },
};
