PRAGMA journal_mode=WAL;
BEGIN TRANSACTION;
CREATE TABLE adopted_folders (
	token TEXT NOT NULL, 
	PRIMARY KEY (token)
);
INSERT INTO "adopted_folders" VALUES('stray reports');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
CREATE TABLE awaited_films (
	request TEXT NOT NULL, 
	instance TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	answer TEXT NOT NULL, 
	until DOUBLE NOT NULL, 
	PRIMARY KEY (request)
);
CREATE TABLE discarded_films (
	sha256 TEXT NOT NULL, 
	PRIMARY KEY (sha256)
);
CREATE TABLE drafts (
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	section TEXT DEFAULT 'impression' NOT NULL, 
	revision BIGINT NOT NULL, 
	turn BIGINT NOT NULL, 
	text TEXT NOT NULL, 
	tab TEXT NOT NULL, 
	basis TEXT DEFAULT 'null' NOT NULL, 
	PRIMARY KEY (study, reader, section), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "drafts" VALUES('S-d64680d724f7ad58','ann','impression',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-d64680d724f7ad58','ann','findings',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-d64680d724f7ad58','ann','comparison',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-d64680d724f7ad58','ann','technique',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-d64680d724f7ad58','ann','indication',2,0,'""','','null');
INSERT INTO "drafts" VALUES('S-f3f80fb8cb6837e6','ann','impression',1,1,'"Half a thought"','tab','""');
INSERT INTO "drafts" VALUES('S-f3f80fb8cb6837e6','ann','findings',1,1,'"\u53f3 meniscus"','tab','""');
CREATE TABLE dropped_films (
	study TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	pixels TEXT NOT NULL, 
	copy TEXT NOT NULL, 
	PRIMARY KEY (study, sha256), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE events (
	seq BIGINT NOT NULL, 
	time TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	action TEXT NOT NULL, 
	study TEXT NOT NULL, 
	reading TEXT NOT NULL, 
	overruled TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	private TEXT NOT NULL, 
	previous TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "events" VALUES(1,'2027-01-01T01:43:45.606010Z','ann','add_user','','','','{"role":"reader","user":"ann"}','','688f1951b9d6b23116a220ec9633f83bc812a2f864c69bd1d76885058f7083f1','186aa39d637d404a4ee58e125a295650b8b3c0a0d1dbd9909f9b48bdda531f20');
INSERT INTO "events" VALUES(2,'2027-01-01T01:43:46.238103Z','ann','add_user','','','','{"role":"auditor","user":"aud"}','','186aa39d637d404a4ee58e125a295650b8b3c0a0d1dbd9909f9b48bdda531f20','3b423b6b24e4b6cc1de585bbf659ff511f33fb508c6ec86521301472104aaacc');
INSERT INTO "events" VALUES(3,'2027-01-01T01:43:46.348142Z','ann','import','S-f024a97e69eab21d','','','{"images":["2c41712d74d34ad5a26bf06157e77d9e596bc66fc359bfb569d96bda7438721c"]}','e1ddbaf3af059ca6eeb21631d2028efb8cf207b81f47b4ae7990d5c4213d50d7','3b423b6b24e4b6cc1de585bbf659ff511f33fb508c6ec86521301472104aaacc','cb13832c6a68a8cd178c9e71253a908d36e368e405c310b19d8cf523f98dcda3');
INSERT INTO "events" VALUES(4,'2027-01-01T01:43:46.432221Z','ann','import','S-d64680d724f7ad58','','','{"images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"]}','88502e31402e67b1350b224f351fa64b25f866725343dc2c2b6a90d28b5ad1a4','cb13832c6a68a8cd178c9e71253a908d36e368e405c310b19d8cf523f98dcda3','8372abcdb22853e8db136ff904611b356ec5b4bd81fbeb19a52e7df7ed867f5c');
INSERT INTO "events" VALUES(5,'2027-01-01T01:43:46.485522Z','ann','open','S-d64680d724f7ad58','R-3bc5e3c6b54a51af','','{"images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff","model_hidden":false}','','8372abcdb22853e8db136ff904611b356ec5b4bd81fbeb19a52e7df7ed867f5c','7ee2acfe838659c8c46de506c65ec9a744d9eb9eb7a4e92b8e12b46c2e3a04b5');
INSERT INTO "events" VALUES(6,'2027-01-01T01:43:46.578510Z','ann','predict','S-d64680d724f7ad58','R-3bc5e3c6b54a51af','','{"concepts":{"cardiomegaly_sign":1e-06,"effusion_sign":0.999999},"diagnoses_after":{"cardiomegaly":0.029524,"effusion":0.912159},"diagnoses_before":{},"films":[{"can_overrule":false,"caution":"","chest":true,"overruled":"","refusal":"","sha256":"1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4","view":"frontal"}],"images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"inferred":{},"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff","model_diagnoses":{"cardiomegaly":0.029524,"effusion":0.912159},"model_flags":{"effusion":"possible"}}','','7ee2acfe838659c8c46de506c65ec9a744d9eb9eb7a4e92b8e12b46c2e3a04b5','6d9c96df213c89146270e3916e08c0c9b65a55edb1efe2a3e03623acf9405712');
INSERT INTO "events" VALUES(7,'2027-01-01T01:43:46.604924Z','ann','edit','S-d64680d724f7ad58','R-3bc5e3c6b54a51af','','{"after":1.0,"before":0.999999,"changes":{"effusion_sign":{"after":1.0,"before":0.999999,"setting":"present","side":"right"}},"concept":"effusion_sign","diagnoses_after":{"cardiomegaly":0.029524,"effusion":0.912159},"diagnoses_before":{"cardiomegaly":0.029524,"effusion":0.912159},"images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"inferred":{},"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff"}','','6d9c96df213c89146270e3916e08c0c9b65a55edb1efe2a3e03623acf9405712','125c78c5fc9a1edcab1f013298d5c6b10b917b3a14cf30cacc133ae6ecaf32a3');
INSERT INTO "events" VALUES(8,'2027-01-01T01:43:46.615428Z','ann','accept','S-d64680d724f7ad58','R-3bc5e3c6b54a51af','','{"after":"present","before":null,"current":0.912159,"diagnosis":"effusion","flag":"possible","images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff","probability":0.912159,"undoable":true}','','125c78c5fc9a1edcab1f013298d5c6b10b917b3a14cf30cacc133ae6ecaf32a3','21c9416cc319e89e828c2f928f0420956564aea1d440fcc27b91b913ea64f5c9');
INSERT INTO "events" VALUES(9,'2027-01-01T01:43:46.627679Z','ann','measure','S-d64680d724f7ad58','R-3bc5e3c6b54a51af','','{"id":"m1","images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"measurement":{"concept":"effusion_sign","film":"1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4","id":"m1","in_report":true,"kind":"ruler","lengths":[60.0],"lines":[[10.0,100.0,10.0,130.0]],"ratio":null,"scale":"unknown","text":"60.0 mm","unit":"mm"},"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff"}','','21c9416cc319e89e828c2f928f0420956564aea1d440fcc27b91b913ea64f5c9','ef2632ac6cbf6ebcf8afc1ed2b58dc02cd539c8ffc1ce34a950d0ddb0d28eed6');
INSERT INTO "events" VALUES(10,'2027-01-01T01:43:46.635333Z','ann','rest_absent','S-d64680d724f7ad58','R-3bc5e3c6b54a51af','','{"findings":{"cardiomegaly":"absent"},"images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff","normal":false,"overrules":[]}','','ef2632ac6cbf6ebcf8afc1ed2b58dc02cd539c8ffc1ce34a950d0ddb0d28eed6','bd6fdd5a4bfc3318529d0f7fe9ce741ec63343cb3ba39f045d18bbc8ce2f4844');
INSERT INTO "events" VALUES(11,'2027-01-01T01:43:46.643657Z','ann','sign','S-d64680d724f7ad58','R-3bc5e3c6b54a51af','','{"blind":false,"compared":[],"critical":[],"diagnoses":[{"code":null,"current":0.912159,"finding":true,"id":"effusion","model":0.912159,"name":"Effusion","side":"","threshold":0.8112316131591797},{"code":null,"current":0.029524,"finding":false,"id":"cardiomegaly","model":0.029524,"name":"Cardiomegaly","side":"","threshold":0.9546452164649963}],"first_read":null,"images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"inferred":{},"measurements":[{"concept":"effusion_sign","film":"1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4","id":"m1","in_report":true,"kind":"ruler","lengths":[60.0],"lines":[[10.0,100.0,10.0,130.0]],"ratio":null,"scale":"unknown","text":"60.0 mm","unit":"mm"}],"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff","model_flags":{"effusion":"possible"},"model_name":"toy","normal":false,"not_looked_for":[],"overruled_refusals":{},"shown":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"signs":[{"code":null,"id":"effusion_sign","name":"Pleural effusion","setting":"present","side":"right","value":1.0}],"told_at":null}','a4f9f21132decd825025024ca1cd4f378fc7276c2621d0ea644c6036059e1adc','bd6fdd5a4bfc3318529d0f7fe9ce741ec63343cb3ba39f045d18bbc8ce2f4844','62ed248d14b4e9b21f072d0225b713103c358fe152395142462e050b68d9e569');
INSERT INTO "events" VALUES(12,'2027-01-01T01:43:46.667296Z','ann','addendum','S-d64680d724f7ad58','R-3bc5e3c6b54a51af','','{"images":["1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4"],"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff"}','6eb0833819d22feae46cd037b2d4ab101c5c06c8019e734a9a5e9d26c8c558fe','62ed248d14b4e9b21f072d0225b713103c358fe152395142462e050b68d9e569','1bff36af7fa7963b5d1f4dca5b6ab429440365e9adb0b4d262de8bb3e5330a06');
INSERT INTO "events" VALUES(13,'2027-01-01T01:43:46.740800Z','ann','import','S-f3f80fb8cb6837e6','','','{"images":["0ef122e368b847d7c4b8347cbba3c3eb3a097cfa7147af29689b01765dda4a2e"]}','d2daa1e3f671091d6910c3f277d936acd0d764e2d9e595ab5005638b5a2fb2a9','1bff36af7fa7963b5d1f4dca5b6ab429440365e9adb0b4d262de8bb3e5330a06','4abdb26c7f055332563d9d40774dc3284456123aa2a586f1c672e0ee89fe88dc');
INSERT INTO "events" VALUES(14,'2027-01-01T01:43:46.757034Z','ann','open','S-f3f80fb8cb6837e6','R-631ec0e708f225be','','{"images":["0ef122e368b847d7c4b8347cbba3c3eb3a097cfa7147af29689b01765dda4a2e"],"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff","model_hidden":false}','','4abdb26c7f055332563d9d40774dc3284456123aa2a586f1c672e0ee89fe88dc','4479068d0dcbcd27d6985d55a585e6bddd27048ff0f96a7e857ad9be039137f6');
INSERT INTO "events" VALUES(15,'2027-01-01T01:43:46.809597Z','ann','predict','S-f3f80fb8cb6837e6','R-631ec0e708f225be','','{"concepts":{"cardiomegaly_sign":1e-06,"effusion_sign":9.9e-05},"diagnoses_after":{"cardiomegaly":0.029516,"effusion":0.021585},"diagnoses_before":{},"films":[{"can_overrule":false,"caution":"","chest":true,"overruled":"","refusal":"","sha256":"0ef122e368b847d7c4b8347cbba3c3eb3a097cfa7147af29689b01765dda4a2e","view":"frontal"}],"images":["0ef122e368b847d7c4b8347cbba3c3eb3a097cfa7147af29689b01765dda4a2e"],"inferred":{},"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff","model_diagnoses":{"cardiomegaly":0.029516,"effusion":0.021585},"model_flags":{}}','','4479068d0dcbcd27d6985d55a585e6bddd27048ff0f96a7e857ad9be039137f6','0d5b49743b5c7e76ef47e9cff8072bb05f574edeea96e6784612b584b04cf46b');
INSERT INTO "events" VALUES(16,'2027-01-01T01:43:46.836698Z','ann','edit','S-f3f80fb8cb6837e6','R-631ec0e708f225be','cardiomegaly_sign','{"after":1.0,"before":1e-06,"changes":{"cardiomegaly_sign":{"after":1.0,"before":1e-06,"setting":"present","side":""}},"concept":"cardiomegaly_sign","diagnoses_after":{"cardiomegaly":0.957513,"effusion":0.021666},"diagnoses_before":{"cardiomegaly":0.029516,"effusion":0.021585},"images":["0ef122e368b847d7c4b8347cbba3c3eb3a097cfa7147af29689b01765dda4a2e"],"inferred":{},"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff"}','','0d5b49743b5c7e76ef47e9cff8072bb05f574edeea96e6784612b584b04cf46b','28d0cf9316f49ec798c8c668cad10faa05b9939e217ae7d3582793f1f76dd3c8');
INSERT INTO "events" VALUES(17,'2027-01-01T01:43:46.848998Z','ann','measure','S-f3f80fb8cb6837e6','R-631ec0e708f225be','','{"id":"m2","images":["0ef122e368b847d7c4b8347cbba3c3eb3a097cfa7147af29689b01765dda4a2e"],"measurement":{"concept":"","film":"0ef122e368b847d7c4b8347cbba3c3eb3a097cfa7147af29689b01765dda4a2e","id":"m2","in_report":false,"kind":"ratio","lengths":[60.0,120.0],"lines":[[50.0,90.0,110.0,90.0],[20.0,100.0,140.0,100.0]],"ratio":0.5,"scale":"unknown","text":"CTR 0.50","unit":"px"},"model":"e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff"}','','28d0cf9316f49ec798c8c668cad10faa05b9939e217ae7d3582793f1f76dd3c8','5ee9d7a8eea2ff0529c8ac96b60ba58bb99191e60f643b3a1dc7cd219e0537e3');
CREATE TABLE films (
	study TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	held BOOLEAN NOT NULL, 
	name TEXT NOT NULL, 
	header TEXT NOT NULL, 
	notes TEXT NOT NULL, 
	PRIMARY KEY (study, sha256), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "films" VALUES('S-f024a97e69eab21d','2c41712d74d34ad5a26bf06157e77d9e596bc66fc359bfb569d96bda7438721c',0,1,'"1.dcm"','{"patient_name": "Signed^Sara", "patient_id": "P-1", "birth_date": "1960-01-02", "sex": "", "age_years": 63.0, "study_date": "2023-01-31", "study_time": "", "study_id": "", "accession": "", "study_uid": "1.2.826.0.1.3680043.8.498.6168969545692125949266443966120148720", "series_uid": "1.2.826.0.1.3680043.8.498.45108032666202322029074256483951469172", "instance_uid": "1.2.826.0.1.3680043.8.498.69534373332895141295443161279332619322", "class_uid": "1.2.840.10008.5.1.4.1.1.1", "projection": "", "spacing_mm": [2.0, 2.0], "spacing_kind": "unknown", "patient_id_issuer": "", "referring_physician": "", "manufacturer": "", "scanner_model": "", "station": "", "indication": "", "modality": "CR"}','[]');
INSERT INTO "films" VALUES('S-d64680d724f7ad58','1b092b3d40ad7c8c759b45a33fba480e145a9d706557579ed7ce8cfd3dc52ad4',0,1,'"2.dcm"','{"patient_name": "Signed^Sara", "patient_id": "P-1", "birth_date": "1960-01-02", "sex": "", "age_years": 64.0, "study_date": "2024-01-31", "study_time": "", "study_id": "", "accession": "", "study_uid": "1.2.826.0.1.3680043.8.498.44266972246408661406860184960336674797", "series_uid": "1.2.826.0.1.3680043.8.498.36505492721570976434452152699661832146", "instance_uid": "1.2.826.0.1.3680043.8.498.73589952295771389444422828378614914203", "class_uid": "1.2.840.10008.5.1.4.1.1.1", "projection": "", "spacing_mm": [2.0, 2.0], "spacing_kind": "unknown", "patient_id_issuer": "", "referring_physician": "", "manufacturer": "", "scanner_model": "", "station": "", "indication": "", "modality": "CR"}','[]');
INSERT INTO "films" VALUES('S-f3f80fb8cb6837e6','0ef122e368b847d7c4b8347cbba3c3eb3a097cfa7147af29689b01765dda4a2e',0,1,'"3.dcm"','{"patient_name": "Open^Otto", "patient_id": "P-2", "birth_date": "", "sex": "", "age_years": null, "study_date": "2024-01-31", "study_time": "", "study_id": "", "accession": "", "study_uid": "1.2.826.0.1.3680043.8.498.68253552312145222441597201323637758", "series_uid": "1.2.826.0.1.3680043.8.498.28711723974086232338748717403108122079", "instance_uid": "1.2.826.0.1.3680043.8.498.36565227391064755891759405549424143036", "class_uid": "1.2.840.10008.5.1.4.1.1.1", "projection": "", "spacing_mm": null, "spacing_kind": "unknown", "patient_id_issuer": "", "referring_physician": "", "manufacturer": "", "scanner_model": "", "station": "", "indication": "", "modality": "CR"}','[]');
CREATE TABLE log (
	id TEXT NOT NULL, 
	pseudonym_key TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "log" VALUES('d0532cf6-79bf-41b0-b7b2-9cc5ea2f6eae','60c6f524acba969c27ca5eccf8c0854acb312a347dba03c9198bd85ae2f40054');
CREATE TABLE login_attempts (
	attempt TEXT NOT NULL, 
	source TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	PRIMARY KEY (attempt, source)
);
CREATE TABLE logins (
	cookie TEXT NOT NULL, 
	name TEXT NOT NULL, 
	account TEXT NOT NULL, 
	last_active DOUBLE NOT NULL, 
	PRIMARY KEY (cookie)
);
CREATE TABLE outbox (
	seq BIGINT NOT NULL, 
	study TEXT NOT NULL, 
	reading TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	insisted BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	note TEXT NOT NULL, 
	attempts BIGINT NOT NULL, 
	due DOUBLE NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "outbox" VALUES(11,'S-d64680d724f7ad58','R-3bc5e3c6b54a51af','ann',0,'waiting','""',0,1.79876782665355896954e+09);
INSERT INTO "outbox" VALUES(12,'S-d64680d724f7ad58','R-3bc5e3c6b54a51af','ann',0,'waiting','""',0,1.79876782667602968211e+09);
CREATE TABLE patients (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	identifier TEXT NOT NULL, 
	issuer TEXT NOT NULL, 
	birth_date TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "patients" VALUES('P-cdea4d7b32cefc15','"Signed^Sara"','"P-1"','""','"1960-01-02"');
INSERT INTO "patients" VALUES('P-aad1e6ac40635e7b','"Open^Otto"','"P-2"','""','""');
CREATE TABLE previews (
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	PRIMARY KEY (study, reader), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE prior_searches (
	study TEXT NOT NULL, 
	state TEXT NOT NULL, 
	note TEXT NOT NULL, 
	attempts BIGINT NOT NULL, 
	due DOUBLE NOT NULL, 
	PRIMARY KEY (study), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE private_texts (
	seq BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "private_texts" VALUES(3,'{"patient_id":"P-1","salt":"c18d51df5b1664255fa544303c1bed15","study_uid":"1.2.826.0.1.3680043.8.498.6168969545692125949266443966120148720"}');
INSERT INTO "private_texts" VALUES(4,'{"patient_id":"P-1","salt":"562ed9ec73bd215bae29496fcdf90f47","study_uid":"1.2.826.0.1.3680043.8.498.44266972246408661406860184960336674797"}');
INSERT INTO "private_texts" VALUES(11,'{"findings":"Fluid, f\u00fcr sp\u00e4ter.","impression":"Right effusion.","indication":"Cough","salt":"633885cc1103f371237a956942ab8d0b"}');
INSERT INTO "private_texts" VALUES(12,'{"addendum":"Discussed with the ward.","salt":"79e9800b89e5b4f93de4ebd6505a0fac"}');
INSERT INTO "private_texts" VALUES(13,'{"patient_id":"P-2","salt":"2267c1e3492b42857148ab00b214023c","study_uid":"1.2.826.0.1.3680043.8.498.68253552312145222441597201323637758"}');
CREATE TABLE readings (
	id TEXT NOT NULL, 
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	found TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	current BOOLEAN NOT NULL, 
	has_result BOOLEAN NOT NULL, 
	has_work BOOLEAN NOT NULL, 
	signed BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "readings" VALUES('R-3bc5e3c6b54a51af','S-d64680d724f7ad58','ann','["Effusion"]',12,1,1,1,1);
INSERT INTO "readings" VALUES('R-631ec0e708f225be','S-f3f80fb8cb6837e6','ann','[]',17,1,1,1,0);
CREATE TABLE received_studies (
	study TEXT NOT NULL, 
	dropped_at BIGINT NOT NULL, 
	PRIMARY KEY (study), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE settings (
	reader TEXT NOT NULL, 
	chosen TEXT NOT NULL, 
	PRIMARY KEY (reader)
);
CREATE TABLE studies (
	id TEXT NOT NULL, 
	patient TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	version BIGINT NOT NULL, 
	removed BOOLEAN NOT NULL, 
	signed BOOLEAN NOT NULL, 
	rank DOUBLE NOT NULL, 
	source TEXT NOT NULL, 
	added TEXT NOT NULL, 
	search TEXT NOT NULL, 
	triage_model TEXT NOT NULL, 
	triage TEXT NOT NULL, tier TEXT DEFAULT 'urgent' NOT NULL, prior_only BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(patient) REFERENCES patients (id)
);
INSERT INTO "studies" VALUES('S-f024a97e69eab21d','P-cdea4d7b32cefc15',1,1,0,0,1.99999999505,'S-b6d36a6f2235cdbf','2027-01-01T01:43:46.297553+00:00','signed sara p-1  2023-01-31 1960-01-02 s-f024a97e69eab21d','e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff','{"urgency": 9.9e-09, "tier": "routine", "flagged": [], "abnormal": 9.9e-05, "flags": {}, "refusals": {}}','routine',0);
INSERT INTO "studies" VALUES('S-d64680d724f7ad58','P-cdea4d7b32cefc15',2,1,0,1,1.77196025,'S-e851ae7deb65780e','2027-01-01T01:43:46.394137+00:00','signed sara p-1  2024-01-31 1960-01-02 s-d64680d724f7ad58','e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff','{"urgency": 0.4560795, "tier": "routine", "flagged": [{"name": "Effusion", "flag": "possible", "critical": false}], "abnormal": 0.999999, "flags": {"effusion": "possible"}, "refusals": {}}','routine',0);
INSERT INTO "studies" VALUES('S-f3f80fb8cb6837e6','P-aad1e6ac40635e7b',3,1,0,0,1.99999999505,'S-a5ade413022c6bb2','2027-01-01T01:43:46.714371+00:00','open otto p-2  2024-01-31  s-f3f80fb8cb6837e6','e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff','{"urgency": 9.9e-09, "tier": "routine", "flagged": [], "abnormal": 9.9e-05, "flags": {}, "refusals": {}}','routine',0);
CREATE TABLE study_results (
	study TEXT NOT NULL, 
	model TEXT NOT NULL, 
	added TEXT NOT NULL, 
	scanner TEXT NOT NULL, 
	scores TEXT NOT NULL, 
	flagged TEXT NOT NULL, 
	PRIMARY KEY (study, model)
);
INSERT INTO "study_results" VALUES('S-f024a97e69eab21d','e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff','2027-01-01T01:43:46.297553+00:00','"Unknown scanner"','{"effusion": 0.021585, "cardiomegaly": 0.029516}','[]');
INSERT INTO "study_results" VALUES('S-d64680d724f7ad58','e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff','2027-01-01T01:43:46.394137+00:00','"Unknown scanner"','{"effusion": 0.912159, "cardiomegaly": 0.029524}','["effusion"]');
INSERT INTO "study_results" VALUES('S-f3f80fb8cb6837e6','e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff','2027-01-01T01:43:46.714371+00:00','"Unknown scanner"','{"effusion": 0.021585, "cardiomegaly": 0.029516}','[]');
CREATE TABLE tallied (
	seq BIGINT NOT NULL, 
	PRIMARY KEY (seq)
);
CREATE TABLE tallies (
	month TEXT NOT NULL, 
	model TEXT NOT NULL, 
	grouping TEXT NOT NULL, 
	name TEXT NOT NULL, 
	counts TEXT NOT NULL, 
	PRIMARY KEY (month, model, grouping, name)
);
INSERT INTO "tallies" VALUES('2027-01','e47d8f31f53fe51c901b1e8ac1ccfed81b8a384cdd2c60262772862b9967c3ff','scanner','"Unknown scanner"','{"studies//": 3, "scored/1/effusion": 2, "flags_known//effusion": 3, "scored/1/cardiomegaly": 3, "flags_known//cardiomegaly": 3, "scored/1/": 2, "flags_known//": 3, "scored/7/effusion": 1, "scored/7/": 1, "flagged//effusion": 1, "flagged//": 1}');
CREATE TABLE ticks (
	study TEXT NOT NULL, 
	reader TEXT NOT NULL, 
	diagnosis TEXT NOT NULL, 
	PRIMARY KEY (study, reader, diagnosis), 
	FOREIGN KEY(study) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE users (
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('ann','reader','$argon2id$v=19$m=65536,t=3,p=4$Gx3ZB+gVMDMkk7OGRkpbTQ$CF+LAk2e5ONaJy4sZNmgTU7SDXI0epx43lFCf2BCrtE');
INSERT INTO "users" VALUES('aud','auditor','$argon2id$v=19$m=65536,t=3,p=4$3gSeUNebXpv6jjC5DoU3nA$8i0Xl0H5TgAojQx4y8nmX15zR/ywaO3MLEoigx/D6Zo');
CREATE INDEX events_by_time ON events (time, seq);
CREATE INDEX events_by_reader ON events (reader, seq);
CREATE INDEX events_by_action ON events (action, seq);
CREATE INDEX events_by_study ON events (study, seq);
CREATE INDEX events_by_reading ON events (reading, seq);
CREATE INDEX events_by_overruled ON events (overruled, seq);
CREATE TRIGGER events_no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER events_no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER events_no_replace BEFORE INSERT ON events WHEN NEW.seq <= (SELECT max(seq) FROM events) BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER private_texts_no_update BEFORE UPDATE ON private_texts BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER private_texts_no_delete BEFORE DELETE ON private_texts BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER private_texts_no_replace BEFORE INSERT ON private_texts WHEN NEW.seq <= (SELECT max(seq) FROM private_texts) BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE UNIQUE INDEX studies_by_number ON studies (number);
CREATE INDEX studies_as_loaded ON studies (removed, number);
CREATE INDEX studies_by_rank ON studies (removed, signed, rank, number);
CREATE INDEX studies_by_source ON studies (source);
CREATE INDEX studies_by_patient ON studies (patient);
CREATE INDEX studies_by_triage ON studies (triage_model, removed, number);
CREATE INDEX films_by_hash ON films (sha256);
CREATE INDEX readings_by_study ON readings (study, reader);
CREATE INDEX studies_by_tier ON studies (removed, signed, prior_only, tier, number);
CREATE INDEX prior_searches_by_due ON prior_searches (state, due);
CREATE INDEX outbox_by_due ON outbox (state, due);
CREATE INDEX outbox_by_study ON outbox (study);
CREATE INDEX dropped_films_by_hash ON dropped_films (sha256);
CREATE INDEX study_results_by_arrival ON study_results (model, added);
CREATE INDEX study_results_by_scanner ON study_results (model, scanner, added);
COMMIT;
