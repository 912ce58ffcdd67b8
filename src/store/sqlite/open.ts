import { realpathSync } from 'node:fs';
import type { StoreEngine } from '../engine.ts';
import { connect } from './connection.ts';
import { createFileLiveness } from './liveness.ts';
import { migrate } from './migrations.ts';

export async function openSqlite(path: string): Promise<StoreEngine> {
  const connection = connect(path);
  const holders = createFileLiveness(`${realpathSync(path)}-holders`);
  await migrate(connection, path).catch(async (error: unknown) => {
    await connection.close();
    throw error;
  });
  return {
    ...connection,
    ...holders,
    unwrittenFolder: `${realpathSync(path)}-unwritten`,
    registerProcess() {
      connection.assertInPlace();
      return holders.registerProcess();
    },
    tidy: () => connection.write(holders.removeDeadFiles),
    async close() {
      await connection.close();
      holders.leave();
    },
  };
}
